// How the operators that approximate under overload hear of it, and say what they have left out.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "engine/data/time.hpp"

namespace dsms::engine {

constexpr int32_t kHighestScale = 1024;

// Rounds down. Each scale has partial aggregates of its own, so there are few: 1, 2, 3, 4, 6, 8, 12 and so on.
constexpr int32_t round_scale(double scale) {
  const auto whole = static_cast<uint32_t>(scale);
  return static_cast<int32_t>(whole & (std::bit_floor(whole) | std::bit_floor(whole) / 2));
}

class Throttle {
 public:
  enum class Loss : uint8_t { kShed, kWindowSampled, kGroupsDropped };

  virtual ~Throttle() = default;

  // One row in so many is to be kept just now.
  virtual int32_t scale() = 0;
  // The operators' memory, where 1 is as much as they may hold without giving anything up.
  virtual double memory_pressure() = 0;
  // Of rows in [from, to).
  virtual void report(Loss loss, Time from, Time to, int64_t rows) = 0;
};

// How many entries an operator may hold. Hash tables do not shrink, so memory tells when to stop growing, but not when
// enough has been given up. The capacity is what was held when the pressure reached 1, and less if it still rises.
class Capacity {
 public:
  size_t entries() const { return entries_; }

  // The window has been evaluated, so the operators above have their copies of all that was held.
  void settle() { settled_pressure_ = std::numeric_limits<double>::max(); }

  bool is_passed(size_t held, double pressure) {
    settled_pressure_ = std::min(settled_pressure_, pressure);
    pressure += kCopiesToCome * (pressure - settled_pressure_);
    if (pressure < 1) {
      next_pressure_ = 1;
      return false;
    }
    if (pressure >= next_pressure_) {
      entries_ = std::max(kFewestEntries, next_pressure_ == 1 ? held : std::min(entries_, held) / 4 * 3);
      next_pressure_ = pressure * 1.1;
    }
    return held > entries_;
  }

 private:
  static constexpr size_t kFewestEntries = 1024;
  static constexpr double kCopiesToCome = 3;

  size_t entries_ = SIZE_MAX;
  double next_pressure_ = 1;
  double settled_pressure_ = 0;
};

}  // namespace dsms::engine
