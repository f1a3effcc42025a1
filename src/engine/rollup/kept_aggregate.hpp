#pragma once

#include "engine/aggregate/aggregate.hpp"
#include "engine/expression/procedure.hpp"

namespace dsms::engine {

// An aggregate with no native form, over values that are never retracted. It keeps them, and each call of the procedure
// gets those of one group in the order in which they came, and gives one row.
AggregateFunctionPtr kept_aggregate(ProcedurePtr procedure, const Type& argument, const Type& result);

}  // namespace dsms::engine
