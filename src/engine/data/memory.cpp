#include "engine/data/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "engine/data/claim.hpp"
#include "engine/data/slabs.hpp"

namespace dsms::engine {

namespace {

using Ledger = MemoryAccount::Ledger;

struct alignas(16) BlockHeader {
  Ledger* ledger;
  size_t bytes;
};

Ledger* charged = nullptr;

// Every batch frees blocks of the sizes that the next one needs. Among the scattered blocks of a long window, malloc
// is slow to find them again, so a few of each size are kept here.
class BlockCache {
 public:
  void* take(size_t bytes) {
    if (bytes > kLargestBlock) return fresh(bytes);
    if (bytes <= Slabs::kLargestBlock) return slabs_.take(bytes);
    const auto [number, rounded] = size_class(bytes);
    List& list = lists_[number];
    if (list.first == nullptr) return fresh(rounded);
    list.bytes -= rounded;
    bytes_ -= rounded;
    return std::exchange(list.first, list.first->next);
  }

  void give(void* block, size_t bytes) {
    if (bytes > kLargestBlock) return ::operator delete(block);
    if (bytes <= Slabs::kLargestBlock) return slabs_.give(block);
    const auto [number, rounded] = size_class(bytes);
    List& list = lists_[number];
    if (list.bytes >= kBlocksOfOneSize * rounded) return ::operator delete(block);
    if (bytes_ > kMostBytes) empty();
    list.first = new (block) Spare{list.first};
    list.bytes += rounded;
    bytes_ += rounded;
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr size_t kLargestBlock = 0;  // a kept block would hide its misuse
#else
  static constexpr size_t kLargestBlock = (size_t{256} << 10) + sizeof(BlockHeader);
#endif
  static constexpr size_t kBlocksOfOneSize = 32;
  static constexpr size_t kMostBytes = size_t{16} << 20;

  struct Spare {
    Spare* next;
  };
  struct List {
    Spare* first = nullptr;
    size_t bytes = 0;
  };

  // There are eight sizes to each doubling. The header does not count, since powers of two are the commonest sizes.
  static std::pair<size_t, size_t> size_class(size_t bytes) {
    const size_t last = std::max<size_t>(bytes - sizeof(BlockHeader), 1) - 1;
    const size_t shift = std::bit_width(last | 128) - 4;
    const size_t steps = last >> shift;
    return {8 * (shift - 4) + steps, ((steps + 1) << shift) + sizeof(BlockHeader)};
  }

  // Large blocks are mostly read at random, and with small pages each such read would also miss the TLB.
  static void* fresh(size_t bytes) {
    constexpr size_t kHugePage = size_t{2} << 20;
    void* block = ::operator new(bytes);
    void* start = block;
    if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
      madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    return block;
  }

  void empty() {
    for (List& list : lists_) {
      while (list.first != nullptr) ::operator delete(std::exchange(list.first, list.first->next));
      list.bytes = 0;
    }
    bytes_ = 0;
  }

  Slabs slabs_;
  std::array<List, 96> lists_{};
  size_t bytes_ = 0;
};

constinit BlockCache block_cache;

void check_limits(const Ledger* ledger, size_t bytes) {
  for (; ledger != nullptr; ledger = ledger->parent) {
    if (ledger->bytes + bytes > ledger->limit) throw MemoryLimitExceeded();
  }
}

void drop_reference(Ledger* ledger) {
  while (ledger != nullptr && --ledger->references == 0) {
    delete std::exchange(ledger, ledger->parent);
  }
}

}  // namespace

MemoryAccount::Charge::Charge(const MemoryAccount& account) : previous_(std::exchange(charged, account.ledger_)) {}

MemoryAccount::Charge::~Charge() { charged = previous_; }

MemoryAccount::MemoryAccount(const MemoryAccount* parent) : ledger_(new Ledger) {
  if (parent != nullptr) {
    ledger_->parent = parent->ledger_;
    ++parent->ledger_->references;
  }
}

MemoryAccount::~MemoryAccount() { drop_reference(ledger_); }

void MemoryAccount::set_limit(size_t bytes) { ledger_->limit = bytes; }

void* allocate(size_t bytes) {
  bytes += sizeof(BlockHeader);
  check_limits(charged, bytes);
  auto* header = new (block_cache.take(bytes)) BlockHeader{charged, bytes};
  for (Ledger* ledger = charged; ledger != nullptr; ledger = ledger->parent) ledger->bytes += bytes;
  if (charged != nullptr) ++charged->references;
  return header + 1;
}

void release(const void* block) noexcept {
  if (block == nullptr) return;
  auto* header = const_cast<BlockHeader*>(static_cast<const BlockHeader*>(block)) - 1;
  for (Ledger* ledger = header->ledger; ledger != nullptr; ledger = ledger->parent) ledger->bytes -= header->bytes;
  drop_reference(header->ledger);
  block_cache.give(header, header->bytes);
}

void Claim::set(size_t bytes) {
  if (ledger_ == nullptr) ledger_ = charged;
  if (bytes > bytes_) check_limits(ledger_, bytes - bytes_);
  count(bytes);
}

void Claim::count(size_t bytes) noexcept {
  for (Ledger* ledger = ledger_; ledger != nullptr; ledger = ledger->parent) ledger->bytes += bytes - bytes_;
  bytes_ = bytes;
}

void Buffer::reserve(size_t capacity, size_t used) {
  if (capacity <= capacity_ && data_ != nullptr) return;
  Buffer larger(std::max(capacity, capacity_ * 2));
  if (data_ != nullptr) std::memcpy(larger.data_, data_, used);
  *this = std::move(larger);
}

}  // namespace dsms::engine
