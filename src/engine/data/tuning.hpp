#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace dsms::engine {

// No result may depend on these. Tests set hostile values to show that.
struct Tuning {
  size_t batch_rows = 2048;
  uint32_t hash_mask = ~uint32_t{0};
};

inline Tuning tuning;

// Calls `function(first, count)` for each batch-sized part of `rows` rows.
template <typename Function>
void in_batches(size_t rows, Function&& function) {
  for (size_t first = 0; first < rows; first += tuning.batch_rows) {
    function(first, std::min(tuning.batch_rows, rows - first));
  }
}

// Calls `function(part)` for each batch-sized part of a vector.
template <typename Elements, typename Function>
requires requires(const Elements& elements) { elements.data(); }
void in_batches(const Elements& elements, Function&& function) {
  in_batches(elements.size(), [&](size_t first, size_t count) { function(std::span(elements.data() + first, count)); });
}

}  // namespace dsms::engine

// Compiles a loop once for each instruction set; the loader picks one for the processor.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define DSMS_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define DSMS_VECTORISED
#endif
