// CQL by its definition, over rows of small integers: each relation is computed afresh for each instant.
#pragma once

#include <map>

#include "plan/tree.hpp"

namespace dsms::test {

using engine::Batch;
using engine::Time;

// An address is one number: its 32 bits times 256, plus its prefix length.
using Value = std::optional<int64_t>;
using Row = std::vector<Value>;
using Rows = std::vector<Row>;

Batch batch_of(const Rows& rows, const engine::Types& types);
Rows rows_of(const Batch& batch);

struct TableChange {
  Time instant;
  Row row;
  engine::Weight weight;
};

// Column 0 of each row is its time, which a table does not use. The tick is one second.
struct World {
  std::map<uint32_t, Rows> streams;  // in order of arrival
  std::vector<TableChange> table;
};

// The rows of each instant, or of a relation its changes, with their weights.
using History = std::map<Time, std::map<Row, engine::Weight>>;

struct Outcome {
  History history;
  Time first = engine::kNever;
  Time last = engine::kBeginning;
};

Outcome evaluate_by_definition(const plan::NodePtr& root, const World& world);

}  // namespace dsms::test
