// Whole values as bytes, and back.
#pragma once

#include "engine/data/archive.hpp"

namespace dsms::runtime {

template <typename T>
std::string serialise(const T& value) {
  std::string bytes;
  engine::Archive archive(&bytes);
  archive(const_cast<T&>(value));
  return bytes;
}

template <typename T>
T deserialise(std::string_view bytes) {
  T value{};
  engine::Archive archive(bytes);
  archive(value);
  return value;
}

}  // namespace dsms::runtime
