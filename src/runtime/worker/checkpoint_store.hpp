// The parts of the checkpoint, as bytes in a table.
#pragma once

#include "engine/data/archive.hpp"
#include "pg/postgres.hpp"

namespace dsms::runtime {

// A query's state is the part with its id, and its inbox is that with the negative.
constexpr int64_t kSequencerPart = 0;

void store_part(int64_t part, const std::function<void(engine::Archive&)>& save);
// Empty if there is none.
std::string load_part(int64_t part);
void drop_parts_except(const std::vector<int64_t>& queries);

}  // namespace dsms::runtime
