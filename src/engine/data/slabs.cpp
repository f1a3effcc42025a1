#include "engine/data/slabs.hpp"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace dsms::engine {

namespace {

constexpr size_t kSlabBytes = size_t{128} << 10;
constexpr size_t kRegionBytes = size_t{8} << 20;
constexpr size_t kMostResidentSlabs = 256;

}  // namespace

struct Slabs::Slab {
  struct Spare {
    Spare* next;
  };

  Slab* next = nullptr;
  Slab* previous = nullptr;
  Spare* spare = nullptr;
  char* start = nullptr;
  uint32_t cut = 0;  // the bytes beyond these have not been used
  uint32_t block_bytes = 0;
  uint32_t taken = 0;

  bool is_full() const { return spare == nullptr && cut + block_bytes > kSlabBytes; }
};

// It lies in place of its first slab. At the starts of their own slabs, these would all compete for one line of cache.
struct Slabs::Region {
  std::array<Slab, kRegionBytes / kSlabBytes> slabs;
};

void* Slabs::take(size_t bytes) {
  const size_t steps = (bytes + kStep - 1) / kStep;
  if (open_[steps] == nullptr) {
    Slab* fresh = empty_slab();
    *fresh = {.start = fresh->start, .block_bytes = static_cast<uint32_t>(steps * kStep)};
    open(*fresh);
  }
  Slab& slab = *open_[steps];
  void* block = slab.spare;
  if (block != nullptr) {
    slab.spare = slab.spare->next;
  } else {
    block = slab.start + std::exchange(slab.cut, slab.cut + slab.block_bytes);
  }
  ++slab.taken;
  if (slab.is_full()) close(slab);
  return block;
}

void Slabs::give(void* block) noexcept {
  const size_t offset = reinterpret_cast<uintptr_t>(block) % kRegionBytes;
  Slab& slab = reinterpret_cast<Region*>(static_cast<char*>(block) - offset)->slabs[offset / kSlabBytes];
  if (slab.is_full()) open(slab);
  slab.spare = new (block) Slab::Spare{slab.spare};
  // The last slab of a size stays, since a block that comes and goes would fetch one each time.
  if (--slab.taken == 0 && (slab.next != nullptr || slab.previous != nullptr)) retire(slab);
}

Slabs::Slab* Slabs::empty_slab() {
  if (resident_ != nullptr) {
    --resident_count_;
    return std::exchange(resident_, resident_->next);
  }
  if (absent_ == nullptr) add_region();
  return std::exchange(absent_, absent_->next);
}

void Slabs::add_region() {
  char* const start = static_cast<char*>(::operator new (kRegionBytes, std::align_val_t{kRegionBytes}));
  auto& slabs = (new (start) Region)->slabs;
  for (size_t number = slabs.size() - 1; number > 0; --number) {
    slabs[number] = {.next = absent_, .start = start + number * kSlabBytes};
    absent_ = &slabs[number];
  }
}

void Slabs::open(Slab& slab) {
  slab.previous = nullptr;
  slab.next = std::exchange(open_[slab.block_bytes / kStep], &slab);
  if (slab.next != nullptr) slab.next->previous = &slab;
}

void Slabs::close(Slab& slab) {
  (slab.previous != nullptr ? slab.previous->next : open_[slab.block_bytes / kStep]) = slab.next;
  if (slab.next != nullptr) slab.next->previous = slab.previous;
}

void Slabs::retire(Slab& slab) {
  close(slab);
  if (resident_count_ < kMostResidentSlabs) {
    ++resident_count_;
    slab.next = std::exchange(resident_, &slab);
    return;
  }
  madvise(slab.start, kSlabBytes, MADV_DONTNEED);
  slab.next = std::exchange(absent_, &slab);
}

}  // namespace dsms::engine
