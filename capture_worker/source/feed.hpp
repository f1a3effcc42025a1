// One opening of a device. Its packets come in chunks, from libpcap in this process or from the capture program.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "capture_worker/decode/frame.hpp"
#include "capture_worker/source/source.hpp"

namespace dsms::capture {

constexpr uint32_t kLongestSnap = 65535;

enum class LinkState : uint8_t { kUp, kDown, kGone };

struct FeedStatus {
  uint64_t dropped = 0;
  engine::Time read_through = engine::kBeginning;  // as in SourceStatus, once the last chunk has been read
  uint32_t snap_length = kLongestSnap;
  LinkType link = LinkType::kEthernet;
  LinkState state = LinkState::kUp;
};

// How often a quiet device says how far it has been read.
constexpr engine::Duration kQuietInterval = 25 * engine::kMillisecond;

// In a chunk, each of these is followed by the frame's captured bytes.
struct Record {
  engine::Time time;
  uint32_t captured;
  uint32_t wire_len;
};

// Fits in one message on a Unix socket with Linux's default buffer.
using ChunkBuffer = std::array<uint8_t, size_t{160} << 10>;

class Feed {
 public:
  virtual ~Feed() = default;

  // Writes the records that are ready, and returns their size.
  virtual size_t fill(ChunkBuffer& chunk) = 0;
  // Holds for packets that arrive from now on. None is lost by the change.
  virtual void set_snap_length(uint32_t length) = 0;
  // As of the last `fill`.
  virtual const FeedStatus& status() const = 0;
  virtual Wait wait() const = 0;
};

// These throw SourceError. Both start with the longest snap length. `on_opened` is called as soon as no more
// privilege is needed, before the filter is parsed.
std::unique_ptr<Feed> open_tap(const std::string& device, const std::string& filter, void (*on_opened)() = nullptr);
std::unique_ptr<Feed> open_through_helper(const DeviceOptions& options);

}  // namespace dsms::capture
