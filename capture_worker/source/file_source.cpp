// Reads files one after another, flat out or at a multiple of the speed at which they were captured.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "capture_worker/source/errors.hpp"
#include "capture_worker/source/file_queue.hpp"
#include "capture_worker/source/frame_source.hpp"

namespace dsms::capture {

namespace {

constexpr engine::Duration kFollowInterval = 100 * engine::kMillisecond;

// Says when each frame is due, counting from the first.
class Pace {
 public:
  explicit Pace(double speed) : speed_(speed) {
    if (!std::isfinite(speed) || speed <= 0) {
      throw SourceError(sqlstate::kInvalidParameterValue, "speed must be a finite number greater than zero",
                        "Leave it out to read as fast as possible.");
    }
  }

  // How many of the frames, which must not be none, are due.
  size_t due(std::span<const Frame> frames) {
    const engine::Duration now = steady_time();
    if (!origin_) origin_ = {frames.front().time, now};
    const auto delay_of = [&, origin = *origin_](const Frame& frame) {
      return static_cast<double>(frame.time - origin.packet) / speed_ - static_cast<double>(now - origin.clock);
    };
    delay_ = static_cast<engine::Duration>(
        std::clamp<double>(delay_of(frames.front()), engine::kMillisecond, engine::kSecond));
    return std::ranges::find_if(frames, [&](const Frame& frame) { return delay_of(frame) > 0; }) - frames.begin();
  }

  // How long to wait when none was due.
  engine::Duration delay() const { return delay_; }

 private:
  struct Origin {
    engine::Time packet;
    engine::Duration clock;
  };

  double speed_;
  std::optional<Origin> origin_;
  engine::Duration delay_ = 0;
};

class FileSource final : public FrameSource {
 public:
  explicit FileSource(const FileOptions& options)
      : FrameSource(options.filter),
        pace_(options.speed),
        queue_(options.path, options.follow),
        follow_(options.follow) {
    const std::set<LinkType> links = queue_.link_types();
    for (const LinkType link : links) filter().check(link);
    if (links.empty()) filter().check(LinkType::kEthernet);
  }

  Wait wait() const override { return {-1, drained() ? delay_ : 0}; }

  SourceStatus status() override {
    SourceStatus status;
    status.packets = packets();
    status.bytes_done = bytes_of_finished_files_ + (file_ ? file_->position() : 0);
    status.bytes_total = bytes_of_finished_files_ + (file_ ? file_->size() : 0) + queue_.bytes_waiting();
    status.ended = ended_;
    status.reading = reading_;
    return status;
  }

 private:
  std::optional<std::span<Frame>> next_frames(size_t limit) override {
    // Asked before the file is read: its writer has closed it by the time that its successor is seen.
    const bool has_successor = !queue_.empty();
    if (const auto frames = file_ ? file_->peek() : std::nullopt)
      return take(frames->first(std::min(limit, frames->size())));
    if (has_successor) {
      close_file();
      file_ = queue_.pop();
      if (file_) reading_ = file_->path();
    } else if (follow_) {
      queue_.look_for_new_files();
      delay_ = kFollowInterval;
      if (queue_.empty()) return std::nullopt;
    } else {
      close_file();
      ended_ = true;
      delay_ = 0;
      return std::nullopt;
    }
    return std::span<Frame>();
  }

  std::optional<std::span<Frame>> take(std::span<Frame> frames) {
    if (pace_ && !frames.empty()) {
      frames = frames.first(pace_->due(frames));
      delay_ = pace_->delay();
      if (frames.empty()) return std::nullopt;
    }
    file_->skip(frames.size());
    return frames;
  }

  void close_file() {
    if (!file_) return;
    if (file_->cut_off())
      warn(fmt::format("capture file \"{}\" is cut off; all its whole packets were read", file_->path()));
    bytes_of_finished_files_ += file_->position();
    file_.reset();
  }

  std::optional<Pace> pace_;
  FileQueue queue_;
  bool follow_;
  std::unique_ptr<CaptureFile> file_;
  std::string reading_;
  uint64_t bytes_of_finished_files_ = 0;
  engine::Duration delay_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<PacketSource> open_files(const FileOptions& options) { return std::make_unique<FileSource>(options); }

}  // namespace dsms::capture
