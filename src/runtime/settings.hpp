// The extension's configuration parameters.
#pragma once

#include <cstddef>

namespace dsms::runtime {

void define_settings();

// In bytes.
size_t max_query_memory();
size_t max_backlog();

// In milliseconds.
int checkpoint_interval();

}  // namespace dsms::runtime
