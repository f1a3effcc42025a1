#pragma once

#include "cql/tree/tree.hpp"

namespace dsms::cql {

// For an operator that keeps one value of each row. A call's arguments go into a record, which is NULL for the rows
// that its FILTER leaves out. Returns that, and has the call read it as the first column.
Node* pack_arguments(WindowFunc* call);
Node* pack_arguments(Aggref* call);

}  // namespace dsms::cql
