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
        follow_(options.follow),
        from_(options.from) {
    status_.position = from_;
    if (from_.frames > 0) bytes_of_finished_files_ = queue_.go_to(from_);
    files_opened_ = from_.files_before;
    bytes_waiting_ = queue_.bytes_waiting();
    const std::set<LinkType> links = queue_.link_types();
    for (const LinkType link : links) filter().check(link);
    if (links.empty()) filter().check(LinkType::kEthernet);
  }

  Wait wait() const override { return {-1, drained() ? delay_ : 0}; }

  SourceStatus status() override {
    status_.packets = packets();
    status_.bytes_done = bytes_of_finished_files_ + (file_ ? file_->position() : 0);
    status_.bytes_total = bytes_of_finished_files_ + (file_ ? file_->size() : 0) + bytes_waiting_;
    return status_;
  }

 private:
  std::optional<std::span<Frame>> next_frames(size_t limit) override {
    delay_ = 0;
    if (take_faults()) return std::nullopt;
    // Asked before the file is read: its writer has closed it by the time that its successor is seen.
    const bool has_successor = !queue_.empty();
    try {
      if (const auto frames = file_ ? file_->peek() : std::nullopt) return take(*frames, limit);
    } catch (const SourceError& error) {
      if (!follow_) throw;
      skip(error.what());
      close_file();
      return std::nullopt;
    }
    if (follow_ && !has_successor) return look_ahead();
    const bool skipped = finish_file();
    if (has_successor) open_file();
    status_.ended = !has_successor;
    if (skipped || status_.ended) return std::nullopt;
    return std::span<Frame>();
  }

  // The current file is read once more after each look, so that all that was there before the look has been read.
  std::optional<std::span<Frame>> look_ahead() {
    if (looked_at_) {
      status_.read_through = *std::exchange(looked_at_, std::nullopt);
    } else if (const engine::Time now = time_of_day(); queue_.look_for_new_files()) {
      looked_at_ = now;
      bytes_waiting_ = queue_.bytes_waiting();
      return std::span<Frame>();
    }
    delay_ = kFollowInterval;
    return std::nullopt;
  }

  std::optional<std::span<Frame>> take(std::span<Frame> frames, size_t limit) {
    const bool is_new = frames_to_skip_ == 0;
    frames = frames.first(std::min<uint64_t>(frames.size(), is_new ? limit : frames_to_skip_));
    if (is_new && pace_ && !frames.empty()) {
      frames = frames.first(pace_->due(frames));
      delay_ = pace_->delay();
      if (frames.empty()) return std::nullopt;
    }
    file_->skip(frames.size());
    in_file_.frames += frames.size();
    if (!is_new) {
      frames_to_skip_ -= frames.size();
      return std::span<Frame>();
    }
    if (!frames.empty()) status_.position = in_file_;
    return frames;
  }

  void open_file() {
    FileQueue::Opened opened = queue_.pop();
    bytes_waiting_ = queue_.bytes_waiting();
    if (!opened.file) return;
    file_ = std::move(opened.file);
    in_file_ = {opened.identity, files_opened_++, 0};
    frames_to_skip_ = opened.identity == from_.file ? std::exchange(from_.frames, 0) : 0;
  }

  // Returns whether following has lost packets at the file's end.
  bool finish_file() {
    if (!file_) return false;
    if (frames_to_skip_ > 0 && !follow_) throw files_changed(file_->path());
    const bool cut_off = file_->cut_off() || frames_to_skip_ > 0;
    if (cut_off) skip(fmt::format("capture file \"{}\" is cut off; all its whole packets were read", file_->path()));
    close_file();
    return cut_off && follow_;
  }

  void close_file() {
    bytes_of_finished_files_ += file_->size();
    file_.reset();
  }

  void skip(std::string warning) {
    warn(std::move(warning));
    if (follow_) ++status_.skips;
  }

  // Returns whether there were any.
  bool take_faults() {
    const std::vector<FileQueue::Fault> faults = queue_.take_faults();
    for (const auto& [message, loses_packets] : faults) loses_packets ? skip(message) : warn(message);
    return !faults.empty();
  }

  std::optional<Pace> pace_;
  FileQueue queue_;
  bool follow_;
  FilePosition from_;
  std::unique_ptr<CaptureFile> file_;
  FilePosition in_file_;
  uint64_t frames_to_skip_ = 0;
  uint64_t files_opened_ = 0;
  uint64_t bytes_of_finished_files_ = 0;
  uint64_t bytes_waiting_ = 0;
  std::optional<engine::Time> looked_at_;
  engine::Duration delay_ = 0;
  SourceStatus status_;
};

}  // namespace

std::unique_ptr<PacketSource> open_files(const FileOptions& options) { return std::make_unique<FileSource>(options); }

}  // namespace dsms::capture
