// The extension's sketch aggregates in terms of the engine's.
#pragma once

#include "cql/expression/expression.hpp"

namespace dsms::cql {

// False where a parameter varies, or the call has DISTINCT or ORDER BY.
bool is_native_sketch(const Aggref* aggregate);
engine::ExprPtr bind_sketch(const Aggref* aggregate, const Resolver& resolve, const AddAggregate& add);

}  // namespace dsms::cql
