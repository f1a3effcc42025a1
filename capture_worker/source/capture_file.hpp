// The frames of one capture file. It is read, not mapped, so a file that shrinks meanwhile raises no SIGBUS.
#pragma once

#include <array>
#include <optional>

#include "capture_worker/source/file_input.hpp"
#include "capture_worker/source/format.hpp"
#include "capture_worker/source/source.hpp"

namespace dsms::capture {

class CaptureFile {
 public:
  explicit CaptureFile(std::string path);
  CaptureFile(std::string name, Pipe pipe);

  // The next frames, or nullopt at the end of the file. Reads at most one buffer, and so may return none.
  std::optional<std::span<Frame>> peek();
  // Consumes the first frames of those from `peek`. They stay valid until its next call.
  void skip(size_t count) { ready_ = ready_.subspan(count); }

  const std::string& path() const { return input_.path(); }
  uint64_t position() const { return input_.position(); }
  uint64_t size() const { return input_.size(); }
  // At the end of the file: whether it was too short to tell its format, and whether it ends inside a record.
  bool unrecognised() const { return !format_; }
  bool cut_off() const { return unrecognised() || !unparsed_.empty() || input_.cut_off(); }

 private:
  void parse();
  bool refill();

  FileInput input_;
  std::unique_ptr<Format> format_;
  std::vector<uint8_t> buffer_;
  Octets unparsed_;  // of buffer_
  std::array<Frame, kBlockFrames> frames_{};
  std::span<Frame> ready_;  // of frames_
};

// Whether the first four bytes, once decompressed, are those of a capture.
bool is_capture(Octets start);
SourceError not_a_capture(const std::string& path);

}  // namespace dsms::capture
