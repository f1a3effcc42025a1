#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

#include "engine/data/inet.hpp"

namespace dsms::engine {

// How a value lies in a column. Any SQL type fits one of these.
enum class Storage : uint8_t { kBool, kInt32, kInt64, kFloat64, kInet, kBytes };

using Bool = uint8_t;
using Bytes = std::string_view;

// Calls `visitor` with a zero of the C++ type that holds the storage.
template <typename Visitor>
decltype(auto) visit(Storage storage, Visitor&& visitor) {
  switch (storage) {
    case Storage::kBool: return visitor(Bool{});
    case Storage::kInt32: return visitor(int32_t{});
    case Storage::kInt64: return visitor(int64_t{});
    case Storage::kFloat64: return visitor(double{});
    case Storage::kInet: return visitor(Inet{});
    case Storage::kBytes: break;
  }
  return visitor(Bytes{});
}

inline size_t width_of(Storage storage) {
  return visit(storage, [](auto zero) { return sizeof zero; });
}

// For a type whose equal values can differ in their bits, as 1.0 and 1.00 do. Arguments point into columns.
class Equality {
 public:
  virtual ~Equality() = default;
  virtual uint64_t hash(const void* value) const = 0;
  virtual bool equal(const void* left, const void* right) const = 0;
};

// For a type that does not sort as its storage does.
class Ordering {
 public:
  virtual ~Ordering() = default;
  virtual int compare(const void* left, const void* right) const = 0;
};

// What the host calls a type. The engine only carries it along.
struct SqlType {
  uint32_t oid = 0;
  int32_t modifier = -1;
  uint32_t collation = 0;
};

struct Type {
  Storage storage = Storage::kInt64;
  SqlType sql{};
  std::shared_ptr<const Equality> equality{};
  std::shared_ptr<const Ordering> ordering{};

  // Whether values can be equal and yet differ in their bits.
  bool is_loosely_equal() const { return equality || storage == Storage::kFloat64; }
};

// The order of a storage type. As in PostgreSQL, NaN equals itself and is above all numbers.
template <typename T>
bool is_less(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return left < right || (std::isnan(right) && !std::isnan(left));
  } else {
    return left < right;
  }
}

template <typename T>
bool is_equal(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return left == right || (std::isnan(left) && std::isnan(right));
  } else {
    return left == right;
  }
}

// A total order in which only identical values tie. It breaks ties the same way on every run.
template <typename T>
bool is_canonically_less(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    if (is_equal(left, right)) return __builtin_bit_cast(int64_t, left) < __builtin_bit_cast(int64_t, right);
  }
  return is_less(left, right);
}

}  // namespace dsms::engine
