// Works out a few of PostgreSQL's functions for a whole batch, where all its values are of the usual kind.
#pragma once

#include "engine/data/batch.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

// Gives what the function would, or nullptr if some row is beyond it, such as one on which the function may fail.
using Shortcut = std::function<engine::ColumnPtr(const engine::Batch& parameters)>;

// Empty unless the tree is a call of such a function on parameters and constants.
Shortcut shortcut_for(Node* tree);

}  // namespace dsms::pg
