// What files and devices share: filtering and decoding their frames, and keeping counts and warnings.
#pragma once

#include <exception>

#include "capture_worker/source/filter.hpp"
#include "capture_worker/source/source.hpp"

namespace dsms::capture {

class FrameSource : public PacketSource {
 public:
  engine::Batch read(ColumnSet wanted, size_t limit) override;
  std::vector<std::string> take_warnings() final { return std::exchange(warnings_, {}); }

 protected:
  explicit FrameSource(std::string filter) : filter_(std::move(filter)) {}

  // At most `limit` frames, valid until the next call, or nullopt if the caller should wait. There may be none
  // although more are ready, since each call does a bounded amount of work.
  virtual std::optional<std::span<Frame>> next_frames(size_t limit) = 0;

  Filter& filter() { return filter_; }
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }
  uint64_t packets() const { return packets_; }
  // Whether the last `read` stopped because nothing more was ready.
  bool drained() const { return drained_; }

 private:
  Filter filter_;
  std::vector<std::string> warnings_;
  std::exception_ptr failure_;
  uint64_t packets_ = 0;
  bool drained_ = false;
};

}  // namespace dsms::capture
