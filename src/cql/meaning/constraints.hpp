// A declared constraint is kept as a CHECK constraint of its stream, so PostgreSQL dumps it and follows renames:
//   CHECK (true OR dsms.declaration(kind, id, within, column, ..., (NULL::parent).column, ...))
#pragma once

#include "pg/catalog.hpp"
#include "plan/plan.hpp"

namespace dsms::cql {

// Checking a constraint takes memory for so many rows.
constexpr int64_t kMostRowsWithin = 10000000;

const char* name_of(engine::ExpiryRule::Kind kind);

// Locks the stream. There are none if it is gone.
std::vector<plan::Constraint> constraints_of(Oid stream);

// What the settings let a query rely on.
plan::Promises promises_of(const pg::StreamEntry& stream);

// Changes a new query's settings so that it ignores the constraints that are declared later, which would change its
// plan.
void fix_constraints(std::vector<std::string>& settings, const plan::Plan& plan);

}  // namespace dsms::cql
