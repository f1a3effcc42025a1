// The serial form of batches and state. One `persist` function for each class both saves and restores it.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "engine/data/memory.hpp"

namespace dsms::engine {

class Archive {
 public:
  // Saves, by appending to `output`.
  explicit Archive(std::string* output) : output_(output) {}
  // Restores.
  explicit Archive(std::string_view input) : input_(input) {}

  bool restoring() const { return output_ == nullptr; }

  void bytes(void* data, size_t size) {
    if (size == 0) return;
    if (restoring()) {
      std::memcpy(data, take(size).data(), size);
    } else {
      output_->append(static_cast<const char*>(data), size);
    }
  }

  // The next bytes of the input, not copied.
  std::string_view take(size_t size) {
    if (size > input_.size()) throw std::runtime_error("stored data ends too early");
    const std::string_view taken = input_.substr(0, size);
    input_.remove_prefix(size);
    return taken;
  }

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (field(fields), ...);
  }

  // Returns the saved value: `value` itself when saving.
  template <typename T>
  T exchange(T value) {
    field(value);
    return value;
  }

 private:
  template <typename T>
  void field(T& value) {
    if constexpr (requires { value.persist(*this); }) {
      value.persist(*this);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      bytes(&value, sizeof value);
    } else if constexpr (requires { typename T::mapped_type; }) {
      map(value);
    } else {
      value.resize(exchange(value.size()));
      for (auto& element : value) field(element);
    }
  }

  template <typename Map>
  void map(Map& entries) {
    const size_t count = exchange(entries.size());
    if (restoring()) {
      for (size_t i = 0; i < count; ++i) field(entries[exchange(typename Map::key_type{})]);
      return;
    }
    for (auto& [key, value] : entries) {
      exchange(key);
      field(value);
    }
  }

  std::string* output_ = nullptr;
  std::string_view input_;
};

}  // namespace dsms::engine
