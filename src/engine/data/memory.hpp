// Every byte of engine state comes from here, so that a query's memory is known and can be limited.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace dsms::engine {

class MemoryLimitExceeded : public std::runtime_error {
 public:
  MemoryLimitExceeded() : std::runtime_error("memory limit exceeded") {}
};

// Counts what is allocated while a Charge on it, or on a child of it, is in scope.
// Blocks may outlive their account: a batch is often freed by another query than the one that made it.
class MemoryAccount {
 public:
  struct Ledger {
    Ledger* parent = nullptr;
    size_t bytes = 0;
    size_t limit = std::numeric_limits<size_t>::max();
    size_t references = 1;  // the account, its children and its blocks
  };

  class Charge {
   public:
    explicit Charge(const MemoryAccount& account);
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge();

   private:
    Ledger* previous_;
  };

  explicit MemoryAccount(const MemoryAccount* parent = nullptr);
  MemoryAccount(MemoryAccount&&) = delete;
  MemoryAccount& operator=(MemoryAccount&&) = delete;
  ~MemoryAccount();

  size_t bytes() const { return ledger_->bytes; }
  void set_limit(size_t bytes);

 private:
  Ledger* ledger_;
};

// Aligned to 16 bytes. Throws MemoryLimitExceeded or std::bad_alloc.
void* allocate(size_t bytes);
void release(const void* block) noexcept;

template <typename T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <typename Other>
  Allocator(const Allocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor): containers rebind

  T* allocate(size_t count) { return static_cast<T*>(engine::allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) noexcept { release(block); }
  bool operator==(const Allocator&) const = default;
};

template <typename T>
using Vector = std::vector<T, Allocator<T>>;
using CountedBytes = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

// Bytes that are not initialised.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t capacity) : data_(static_cast<char*>(allocate(capacity))), capacity_(capacity) {}
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Buffer() { release(data_); }

  char* data() const { return data_; }
  size_t capacity() const { return capacity_; }

  // Grows geometrically, and keeps the first `used` bytes.
  void reserve(size_t capacity, size_t used);

 private:
  char* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace dsms::engine
