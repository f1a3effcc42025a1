#pragma once

#include <unistd.h>

#include <chrono>
#include <utility>

#include "engine/data/time.hpp"

namespace dsms::capture {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

// Since an arbitrary moment; setting the system's clock does not move it.
inline engine::Duration steady_time() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

inline engine::Time time_of_day() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return engine::kUnixEpoch + std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace dsms::capture
