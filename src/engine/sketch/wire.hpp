// The parts of a sketch's serial form. Unlike an Archive's it is the same on every machine, and is not trusted.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <stdexcept>
#include <string>

#include "engine/data/batch.hpp"

namespace dsms::engine {

// About the arguments or the bytes that a user gave.
class SketchError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `total + count * times`. Each sketch keeps its total in this way, and has no counter above that.
inline Weight checked_total(Weight total, Weight count, Weight times = 1) {
  if (__builtin_mul_overflow(count, times, &count) || __builtin_add_overflow(total, count, &total))
    throw SketchError("the total count of a sketch is out of range");
  return total;
}

inline Weight checked_sum(std::span<const Weight> counts) {
  Weight total = 0;
  for (const Weight count : counts) total = checked_total(total, count);
  return total;
}

class WireWriter {
 public:
  explicit WireWriter(std::string& output) : output_(output) {}

  // Seven bits a byte, the lowest first.
  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) output_.push_back(static_cast<char>(value | 0x80));
    output_.push_back(static_cast<char>(value));
  }
  // Eight bytes, the lowest first.
  void word(uint64_t value) {
    for (int shift = 0; shift < 64; shift += 8) output_.push_back(static_cast<char>(value >> shift));
  }
  void real(double value) { word(std::bit_cast<uint64_t>(value)); }
  void bytes(Bytes value) {
    number(value.size());
    output_.append(value);
  }
  // Each counter but the zeros, after the number of zeros before it.
  void counters(std::span<const Weight> values) {
    number(values.size() - std::ranges::count(values, 0));
    size_t zeros = 0;
    for (const Weight value : values) {
      if (value == 0) {
        ++zeros;
        continue;
      }
      number(std::exchange(zeros, 0));
      number(value);
    }
  }

 private:
  std::string& output_;
};

class WireReader {
 public:
  explicit WireReader(Bytes input) : input_(input) {}

  static void require(bool condition) {
    if (!condition) throw SketchError("the value is not a valid sketch");
  }

  bool at_end() const { return input_.empty(); }

  uint64_t number(uint64_t most = INT64_MAX) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require(shift < 64);
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    require(value <= most);
    return value;
  }
  Weight count(Weight most = INT64_MAX) { return static_cast<Weight>(number(most)); }
  uint64_t word() {
    const Bytes bytes = take(8);
    uint64_t value = 0;
    for (size_t i = 8; i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
    return value;
  }
  double real() { return std::bit_cast<double>(word()); }
  Bytes bytes() { return take(number()); }
  // Into zeros.
  void counters(std::span<Weight> values) {
    for (size_t left = number(values.size()), next = 0; left > 0; --left, ++next) {
      next += number(values.size());
      require(next < values.size());
      values[next] = count();
    }
  }

 private:
  Bytes take(size_t size) {
    require(size <= input_.size());
    const Bytes taken = input_.substr(0, size);
    input_.remove_prefix(size);
    return taken;
  }

  Bytes input_;
};

}  // namespace dsms::engine
