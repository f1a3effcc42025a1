#pragma once

#include "cql/expression/kernels.hpp"

namespace dsms::cql {

// The functions with which addresses are grouped by subnet. nullptr for any other.
engine::ExprPtr native_address_call(Oid function, const engine::Type& result, const Exprs& arguments);

}  // namespace dsms::cql
