// The bytes of a regular file or a pipe, decompressed if it is gzip or zstd.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capture_worker/decode/frame.hpp"
#include "capture_worker/source/pipe.hpp"
#include "capture_worker/source/system.hpp"

namespace dsms::capture {

class Decompressor;

class FileInput {
 public:
  explicit FileInput(std::string path);
  FileInput(std::string name, Pipe pipe);
  FileInput(FileInput&&) = delete;
  FileInput& operator=(FileInput&&) = delete;
  ~FileInput();

  // Returns 0 at the end of the file, and more later if the file grows.
  size_t read(std::span<uint8_t> output);

  const std::string& path() const { return path_; }
  uint64_t position() const { return position_; }
  // When it was opened, or as far as it has been read since.
  uint64_t size() const { return std::max(size_, position_); }
  // At the end of the file: whether that came too early for its compression.
  bool cut_off() const;

 private:
  size_t read_at_position(std::span<uint8_t> output);
  bool detect_compression();
  size_t decompress(std::span<uint8_t> output);

  std::string path_;
  Descriptor file_;
  std::optional<Pipe> pipe_;  // in place of a file
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  bool detected_ = false;
  std::unique_ptr<Decompressor> decompressor_;
  std::vector<uint8_t> compressed_;
  Octets pending_;  // of compressed_
};

}  // namespace dsms::capture
