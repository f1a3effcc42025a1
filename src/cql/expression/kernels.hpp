// Finds the engine's own version of PostgreSQL's functions and operators. Each look-up gives nullptr if there is none.
#pragma once

#include "engine/expression/expr.hpp"
#include "pg/postgres.hpp"

namespace dsms::cql {

using Exprs = std::vector<engine::ExprPtr>;

engine::ExprPtr native_call(Oid function, const engine::Type& result, Exprs arguments);

// For the operators that a type's default equality and order consist of, and `<>`.
engine::ExprPtr native_comparison(Oid comparison, Oid collation, Exprs arguments);

// The value as another type or under another collation. Unless `is_shown`, explain leaves the cast out.
engine::ExprPtr converted(const engine::ExprPtr& value, const engine::Type& type, bool is_shown = false);

}  // namespace dsms::cql
