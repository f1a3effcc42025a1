// The parts of the checkpoint, as bytes in a table.
#pragma once

#include "pg/postgres.hpp"

namespace dsms::runtime {

// A query's state is the part with its id, and its inbox is that with the negative.
constexpr int64_t kSequencerPart = 0;

void store_part(int64_t part, std::string_view bytes);
// Empty if there is none.
std::string load_part(int64_t part);
void drop_parts_except(const std::vector<int64_t>& queries);

}  // namespace dsms::runtime
