// The user's file or pipe, decompressed.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "capture_worker/source/file_input.hpp"

namespace dsms::client::feed {

class Input {
 public:
  // Called before each read and after each wait, with the time waited. Returns how long the next wait may be.
  using Pulse = std::function<std::chrono::milliseconds(std::chrono::nanoseconds waited)>;

  // "-" is standard input.
  explicit Input(const std::string& path);

  // Call this once. It waits for the first bytes.
  capture::Pipe open(Pulse pulse);

  // Compressed data that ends too soon is an error, except in a capture, whose whole packets are still good.
  void allow_cut_off() { may_be_cut_off_ = true; }
  bool is_cut_off() const { return decompressed_->cut_off(); }

  const std::string& name() const { return name_; }
  std::optional<double> fraction_read() const;

 private:
  size_t read_raw(std::span<uint8_t> output);
  void wait();

  std::string name_;
  capture::Descriptor file_;
  std::optional<uint64_t> size_;
  uint64_t position_ = 0;
  bool has_ended_ = false;
  bool may_be_cut_off_ = false;
  Pulse pulse_;
  std::optional<capture::FileInput> decompressed_;
};

}  // namespace dsms::client::feed
