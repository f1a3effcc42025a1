#pragma once

#include <algorithm>

#include "engine/data/archive.hpp"

namespace dsms::engine {

using Int128 = __int128;

// An exact number of any size: the sum of digit * Base^place. Digits have room to spare, so that adding never carries.
template <int64_t Base>
class BigNumber {
 public:
  void add(int place, Int128 amount) {
    cover(place, 1);
    digits_[place - lowest_] += amount;
  }

  // `other` must be normal.
  void add(const BigNumber& other, Int128 times, int shift = 0) {
    if (other.digits_.empty()) return;
    cover(other.lowest_ + shift, other.size());
    Int128* digit = &digits_[other.lowest_ + shift - lowest_];
    for (const Int128 amount : other.digits_) *digit++ += amount * times;
  }

  // Both must be normal, and so is the result.
  BigNumber operator*(const BigNumber& other) const {
    BigNumber product;
    for (int place = lowest_; place <= highest(); ++place) product.add(other, digits_[place - lowest_], place);
    product.normalise();
    return product;
  }

  // A normal number's digits are smaller than Base and agree in sign, and neither end is zero.
  void normalise() {
    Int128 carry = 0;
    for (size_t i = 0; i < digits_.size() || carry != 0; ++i) {
      if (i == digits_.size()) digits_.push_back(0);
      digits_[i] += carry;
      carry = digits_[i] > -Base && digits_[i] < Base ? 0 : digits_[i] / Base;
      digits_[i] -= carry * Base;
    }
    trim();
    const int sign = is_negative() ? -1 : 1;
    for (size_t i = 0; i + 1 < digits_.size(); ++i) {
      if (digits_[i] * sign >= 0) continue;
      digits_[i] += sign * Base;
      digits_[i + 1] -= sign;
    }
    trim();
  }

  // These are for normal numbers.
  bool is_zero() const { return digits_.empty(); }
  bool is_negative() const { return !digits_.empty() && digits_.back() < 0; }
  int lowest() const { return lowest_; }
  int highest() const { return lowest_ + size() - 1; }
  int64_t magnitude_at(int place) const {
    return place < lowest_ || place > highest() ? 0 : std::abs(static_cast<int64_t>(digits_[place - lowest_]));
  }

  // Normalises, so that equal numbers are saved alike.
  void persist(Archive& archive) {
    if (!archive.restoring()) normalise();
    archive(lowest_);
    digits_.resize(archive.exchange(size()));
    for (Int128& digit : digits_) digit = archive.exchange(static_cast<int64_t>(digit));
  }

 private:
  int size() const { return static_cast<int>(digits_.size()); }

  void cover(int first, int count) {
    if (first < lowest_ || first + count > lowest_ + size()) widen(first, count);
  }

  __attribute__((noinline)) void widen(int first, int count) {
    if (digits_.empty()) lowest_ = first;
    if (first < lowest_) {
      digits_.insert(digits_.begin(), lowest_ - first, 0);
      lowest_ = first;
    }
    if (first + count > lowest_ + size()) digits_.resize(first + count - lowest_);
  }

  void trim() {
    while (!digits_.empty() && digits_.back() == 0) digits_.pop_back();
    const auto first = std::ranges::find_if(digits_, [](Int128 digit) { return digit != 0; });
    lowest_ = digits_.empty() ? 0 : lowest_ + static_cast<int>(first - digits_.begin());
    digits_.erase(digits_.begin(), first);
  }

  Vector<Int128> digits_;
  int lowest_ = 0;
};

}  // namespace dsms::engine
