#pragma once

#include "engine/data/time.hpp"

namespace dsms::runtime {

// What a query's recent turns have cost, and have done to the backlogs.
class Pace {
 public:
  // Old turns count for less with each megabyte taken and each 50 ms spent.
  void observe(engine::Duration spent, size_t taken, size_t forwarded) {
    const auto time = static_cast<double>(spent);
    const auto bytes = static_cast<double>(taken);
    const double kept = 1 / (1 + bytes / (1 << 20) + time / (50 * engine::kMillisecond));
    time_ = time_ * kept + time;
    taken_ = taken_ * kept + bytes;
    forwarded_ = forwarded_ * kept + static_cast<double>(forwarded);
  }

  // Microseconds for a byte of its backlog.
  double cost() const { return time_ / (taken_ + 1); }
  // Bytes for its readers, for a byte of its backlog.
  double selectivity() const { return forwarded_ / (taken_ + 1); }

 private:
  double time_ = 0;
  double taken_ = 0;
  double forwarded_ = 0;
};

}  // namespace dsms::runtime
