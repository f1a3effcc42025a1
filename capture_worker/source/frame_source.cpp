#include "capture_worker/source/frame_source.hpp"

#include "capture_worker/decode/decoder.hpp"

namespace dsms::capture {

namespace {
constexpr size_t kLargestBatch = 65536;
// Bounds the time of one `read` when the filter refuses nearly everything.
constexpr size_t kMostBlocks = 1024;
}  // namespace

engine::Batch FrameSource::read(ColumnSet wanted, size_t limit) {
  if (failure_) std::rethrow_exception(failure_);
  Decoder decoder(wanted, std::min(limit, kLargestBatch));
  const uint64_t packets_before = packets_;
  drained_ = false;
  try {
    for (size_t block = 0; block < kMostBlocks && decoder.room() > 0; ++block) {
      const auto frames = next_frames(std::min(decoder.room(), kBlockFrames));
      if (!frames) {
        drained_ = true;
        break;
      }
      const std::span<Frame> matches = filter_.keep_matches(*frames);
      decoder.append(matches);
      packets_ += matches.size();
    }
  } catch (const SourceError&) {
    // The packets before a fault are delivered first.
    failure_ = std::current_exception();
    if (packets_ == packets_before) throw;
  }
  return decoder.finish();
}

}  // namespace dsms::capture
