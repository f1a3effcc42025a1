#include "client/feed/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>

#include "client/common/error.hpp"
#include "client/common/interrupt.hpp"

namespace dsms::client::feed {

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (file_.get() < 0 || fstat(file_.get(), &status) != 0) throw file_error("open", name_);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  // With more room, a writer that keeps up stays ahead. The usual room will do if this is refused.
  if (S_ISFIFO(status.st_mode)) fcntl(file_.get(), F_SETPIPE_SZ, 1 << 20);
  if (isatty(file_.get()) != 0) tell("reading rows from the terminal; Ctrl-D ends them");
}

capture::Pipe Input::open(Pulse pulse) {
  pulse_ = std::move(pulse);
  decompressed_.emplace(name_, capture::Pipe([this](std::span<uint8_t> output) { return read_raw(output); }));
  return capture::Pipe([this](std::span<uint8_t> output) {
    const size_t count = decompressed_->read(output);
    if (count > 0 || may_be_cut_off_ || !is_cut_off()) return count;
    throw Error(fmt::format("\"{}\" ends in the middle of its compressed data", name_));
  });
}

std::optional<double> Input::fraction_read() const {
  if (size_.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(position_) / static_cast<double>(*size_);
}

void Input::wait() {
  std::chrono::milliseconds patience = pulse_({});
  while (!wait_readable(file_.get(), {})) {
    const auto start = std::chrono::steady_clock::now();
    wait_readable(file_.get(), patience);
    // Any more than was asked for is time in which this program was not running.
    patience = pulse_(std::min<std::chrono::nanoseconds>(std::chrono::steady_clock::now() - start, patience));
  }
}

size_t Input::read_raw(std::span<uint8_t> output) {
  while (!has_ended_) {
    wait();
    const ssize_t count = read(file_.get(), output.data(), output.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw file_error("read", name_);
    has_ended_ = count == 0;
    if (count <= 0) continue;
    position_ += count;
    return count;
  }
  return 0;
}

}  // namespace dsms::client::feed
