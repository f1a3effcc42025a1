#include "engine/data/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace dsms::engine {

namespace {

using Ledger = MemoryAccount::Ledger;

struct alignas(16) BlockHeader {
  Ledger* ledger;
  size_t bytes;
};

Ledger* charged = nullptr;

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
  for (const Ledger* ledger = charged; ledger != nullptr; ledger = ledger->parent) {
    if (ledger->bytes + bytes > ledger->limit) throw MemoryLimitExceeded();
  }
  auto* header = new (::operator new(bytes)) BlockHeader{charged, bytes};
  for (Ledger* ledger = charged; ledger != nullptr; ledger = ledger->parent) ledger->bytes += bytes;
  if (charged != nullptr) ++charged->references;
  return header + 1;
}

void release(const void* block) noexcept {
  if (block == nullptr) return;
  auto* header = const_cast<BlockHeader*>(static_cast<const BlockHeader*>(block)) - 1;
  for (Ledger* ledger = header->ledger; ledger != nullptr; ledger = ledger->parent) ledger->bytes -= header->bytes;
  drop_reference(header->ledger);
  ::operator delete(header);
}

void Buffer::reserve(size_t capacity, size_t used) {
  if (capacity <= capacity_ && data_ != nullptr) return;
  Buffer larger(std::max(capacity, capacity_ * 2));
  if (data_ != nullptr) std::memcpy(larger.data_, data_, used);
  *this = std::move(larger);
}

}  // namespace dsms::engine
