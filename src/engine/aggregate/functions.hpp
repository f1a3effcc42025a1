// The native aggregate functions. Each passes over NULLs, and gives NULL if nothing else came.
#pragma once

#include "engine/aggregate/aggregate.hpp"

namespace dsms::engine {

// Of 32-bit integers as a bigint, or of bigints as a numeric, according to the storage of `result`.
AggregateFunctionPtr integer_sum_function(const Type& result);

// Of numeric or double precision values. They are added exactly, and rounded only when the result is read.
AggregateFunctionPtr exact_sum_function(const Type& type);
AggregateFunctionPtr real_sum_function(const Type& real);

// What variances are made from, computed exactly. For double precision values, it is the sum of the squared distances
// from their mean. For numeric values, it is that times their count, so that it needs no division.
AggregateFunctionPtr spread_function(const Type& type);

enum class Extreme : uint8_t { kLeast, kGreatest };
AggregateFunctionPtr extreme_function(const std::string& name, const Type& type, Extreme extreme);

AggregateFunctionPtr bit_and_function(const Type& type);
AggregateFunctionPtr bit_or_function(const Type& type);

}  // namespace dsms::engine
