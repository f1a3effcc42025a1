// PostgreSQL's analysed expressions as the engine's.
#pragma once

#include "engine/aggregate/aggregate.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include <nodes/primnodes.h>
}

namespace dsms::cql {

// Is asked about each node before its children, and may be asked more than once. It must answer for every Var, Aggref,
// SubLink, WindowFunc and GroupingFunc, and may for any other, such as a grouped expression. nullptr is no answer.
using Resolver = std::function<engine::ExprPtr(Node*)>;

// Folds constants, so it runs user code. The result stays valid after the transaction; evaluating it needs a
// transaction and an active snapshot only where it is left to PostgreSQL.
engine::ExprPtr bind_expression(Node* expression, const Resolver& resolve);

// Adds a call to the aggregation that is being built, and returns the column of its result.
using AddAggregate = std::function<engine::ExprPtr(engine::AggregateCall)>;

bool is_native(const Aggref* aggregate);
// A native aggregate's value in terms of the engine's calls, as avg is of sum and count. FILTER and DISTINCT are
// honoured. With `may_be_absent`, calls that an outer join has made NULL give the value for no rows.
engine::ExprPtr bind_aggregate(Aggref* aggregate, const Resolver& resolve, const AddAggregate& add,
                               bool may_be_absent = false);

}  // namespace dsms::cql
