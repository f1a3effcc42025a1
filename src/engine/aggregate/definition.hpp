// Makes an AggregateFunction of its parts.
#pragma once

#include "engine/aggregate/aggregate.hpp"

namespace dsms::engine {

struct Definition {
  std::string name;
  Type result;
  std::function<std::unique_ptr<Accumulator>(bool retracts)> make_accumulator;
  // Where these are nullptr, the function serves as its own.
  AggregateFunctionPtr partial{};
  AggregateFunctionPtr combine{};
};

AggregateFunctionPtr define(Definition definition);

}  // namespace dsms::engine
