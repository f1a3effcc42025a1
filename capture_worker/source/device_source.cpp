// Live capture on one device, which is opened again whenever it has gone and come back.
#include <fmt/core.h>

#include "capture_worker/decode/names.hpp"
#include "capture_worker/source/errors.hpp"
#include "capture_worker/source/feed.hpp"
#include "capture_worker/source/frame_source.hpp"
#include "capture_worker/source/system.hpp"

namespace dsms::capture {

namespace {

constexpr uint32_t kSnapForHeaders = 256;
constexpr uint32_t kSnapForNames = kSnapForHeaders + 16384;  // the largest TLS record
constexpr engine::Duration kReopenInterval = 250 * engine::kMillisecond;

std::unique_ptr<Feed> open_feed(const DeviceOptions& options) {
  try {
    return open_tap(options.device, options.filter);
  } catch (const SourceError& error) {
    if (error.sqlstate != sqlstate::kInsufficientPrivilege || options.helper.empty()) throw;
  }
  return open_through_helper(options);
}

class DeviceSource final : public FrameSource {
 public:
  explicit DeviceSource(DeviceOptions options) : FrameSource(options.filter), options_(std::move(options)) {
    interface_.name = printable({reinterpret_cast<const uint8_t*>(options_.device.data()), options_.device.size()});
    open();
  }

  engine::Batch read(ColumnSet wanted, size_t limit) override {
    uint32_t needed = (wanted & ~header_columns()) != 0 ? kSnapForNames : kSnapForHeaders;
    if (filter().reads_payload()) needed = kLongestSnap;
    if (feed_ && needed != snap_length_) {
      feed_->set_snap_length(needed);
      snap_length_ = needed;
    }
    return FrameSource::read(wanted, limit);
  }

  Wait wait() const override {
    if (!drained()) return {};
    return feed_ ? feed_->wait() : Wait{-1, kQuietInterval};
  }

  SourceStatus status() override {
    const FeedStatus current =
        feed_ ? feed_->status() : FeedStatus{.read_through = time_of_day(), .state = LinkState::kGone};
    SourceStatus status;
    status.packets = packets();
    status.dropped = dropped_by_earlier_feeds_ + current.dropped;
    status.down = current.state != LinkState::kUp;
    status.keeps_names = current.snap_length == snap_length_ && snap_length_ >= kSnapForNames;
    status.read_through = current.read_through;
    if (!records_.empty()) status.read_through = std::min(status.read_through, next_record().time);
    return status;
  }

 private:
  std::optional<std::span<Frame>> next_frames(size_t limit) override {
    if (records_.empty() && !refill()) return std::nullopt;
    size_t count = 0;
    for (; count < limit && !records_.empty(); ++count) {
      const Record record = next_record();
      frames_[count] = {records_.data() + sizeof record, record.captured, record.wire_len, record.time, &interface_};
      records_ = records_.subspan(sizeof record + record.captured);
    }
    return std::span(frames_).first(count);
  }

  Record next_record() const {
    Record record{};
    std::memcpy(&record, records_.data(), sizeof record);
    return record;
  }

  bool refill() {
    if (!feed_ && !reopen()) return false;
    records_ = Octets(chunk_).first(feed_->fill(chunk_));
    if (!records_.empty()) return true;
    if (const FeedStatus last = feed_->status(); last.state == LinkState::kGone) {
      dropped_by_earlier_feeds_ += last.dropped;
      feed_.reset();
      next_attempt_ = steady_time() + kReopenInterval;
      warn(
          fmt::format("capture on device \"{}\" has stopped, and will go on when the device is back", options_.device));
    }
    return false;
  }

  void open() {
    feed_ = open_feed(options_);
    interface_.link = feed_->status().link;
    snap_length_ = kLongestSnap;
  }

  bool reopen() {
    if (steady_time() < next_attempt_) return false;
    try {
      open();
      last_fault_.clear();
    } catch (const SourceError& error) {
      next_attempt_ = steady_time() + kReopenInterval;
      if (std::exchange(last_fault_, error.what()) != error.what()) warn(last_fault_);
    }
    return feed_ != nullptr;
  }

  DeviceOptions options_;
  Interface interface_;
  std::unique_ptr<Feed> feed_;
  uint32_t snap_length_ = kLongestSnap;
  uint64_t dropped_by_earlier_feeds_ = 0;
  engine::Duration next_attempt_ = 0;
  std::string last_fault_;
  ChunkBuffer chunk_{};
  Octets records_;  // of chunk_
  std::array<Frame, kBlockFrames> frames_{};
};

}  // namespace

std::unique_ptr<PacketSource> open_device(const DeviceOptions& options) {
  return std::make_unique<DeviceSource>(options);
}

}  // namespace dsms::capture
