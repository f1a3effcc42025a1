#pragma once

#include <bit>
#include <limits>

#include "engine/data/type.hpp"

namespace dsms::engine {

// A number that is never lower for a higher value, and is the same for equal ones. An integer is its own.
template <typename T>
int64_t rank_of(const T& value) {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  if constexpr (std::is_integral_v<T>) {
    return value;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return std::numeric_limits<int64_t>::max();
    const auto magnitude = std::bit_cast<int64_t>(std::fabs(value));
    return value < 0 ? -magnitude : magnitude;
  } else if constexpr (std::is_same_v<T, Inet>) {
    return static_cast<int64_t>(value.network(value.prefix_length).bits() >> 65) + (value.version == 4 ? kLowest : 0);
  } else {
    uint64_t start = 0;
    for (size_t i = 0; i < sizeof start; ++i)
      start = start << 8 | (i < value.size() ? static_cast<uint8_t>(value[i]) : 0);
    return static_cast<int64_t>(start) ^ kLowest;
  }
}

}  // namespace dsms::engine
