#include "capture_worker/source/capture_file.hpp"

#include <fmt/core.h>

#include "capture_worker/source/errors.hpp"

namespace dsms::capture {

namespace {
// Small enough that frames are still in the second-level cache when they are decoded.
constexpr size_t kBufferSize = size_t{128} << 10;

std::unique_ptr<Format> format_of(Octets start, const std::string& path) {
  const auto magic = load<uint32_t>(start.data());
  std::unique_ptr<Format> format = pcap_format(magic, path);
  return format ? std::move(format) : pcapng_format(magic, path);
}
}  // namespace

bool is_capture(Octets start) { return format_of(start, {}) != nullptr; }

SourceError not_a_capture(const std::string& path) {
  return {sqlstate::kBadFileFormat, fmt::format("\"{}\" is not a capture file", path),
          "The supported formats are pcap and pcapng, plain or compressed with gzip or zstd."};
}

CaptureFile::CaptureFile(std::string path) : input_(std::move(path)), buffer_(kBufferSize) {}

CaptureFile::CaptureFile(std::string name, Pipe pipe)
    : input_(std::move(name), std::move(pipe)), buffer_(kBufferSize) {}

std::optional<std::span<Frame>> CaptureFile::peek() {
  if (ready_.empty()) parse();
  if (ready_.empty()) {
    if (!refill()) return std::nullopt;
    parse();
  }
  return ready_;
}

void CaptureFile::parse() {
  if (!format_) {
    if (unparsed_.size() < sizeof(uint32_t)) return;
    format_ = format_of(unparsed_, path());
    if (!format_) throw not_a_capture(path());
  }
  ready_ = std::span(frames_).first(format_->parse(unparsed_, frames_));
}

bool CaptureFile::refill() {
  const size_t kept = unparsed_.size();
  if (kept > 0) std::memmove(buffer_.data(), unparsed_.data(), kept);
  // One record fills the buffer. The formats refuse absurd lengths, which bounds this.
  if (kept == buffer_.size()) buffer_.resize(2 * kept);
  const size_t added = input_.read(std::span(buffer_).subspan(kept));
  unparsed_ = Octets(buffer_).first(kept + added);
  return added > 0;
}

}  // namespace dsms::capture
