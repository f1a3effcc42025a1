// Small blocks, cut from slabs that each have one size. State frees and makes them by the million, as for the text of
// rows, and malloc would spend longer on merging its free ones than the operators do on their work.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace dsms::engine {

class Slabs {
 public:
  static constexpr size_t kLargestBlock = 1024;

  // Aligned to 16 bytes.
  void* take(size_t bytes);
  void give(void* block) noexcept;

 private:
  static constexpr size_t kStep = 16;

  struct Slab;
  struct Region;

  Slab* empty_slab();
  void add_region();
  void open(Slab& slab);
  void close(Slab& slab);
  void retire(Slab& slab);

  std::array<Slab*, kLargestBlock / kStep + 1> open_{};  // for each size, the slabs that have room
  Slab* resident_ = nullptr;                             // empty, and still in memory
  Slab* absent_ = nullptr;                               // empty, and with the kernel
  size_t resident_count_ = 0;
};

}  // namespace dsms::engine
