#pragma once

#include "cql/expression/kernels.hpp"

namespace dsms::cql {

// Bytes that are the same for two rows just where none of the values is distinct, as count(DISTINCT (a, b)) needs.
// nullptr if some type's equal values can differ in their bits.
engine::ExprPtr row_key_expr(const Exprs& values);

}  // namespace dsms::cql
