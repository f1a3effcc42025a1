// An aggregate with no native form, as a window function on a stream.
#pragma once

#include <stdexcept>

#include "engine/aggregate/aggregate.hpp"
#include "engine/operator/procedure.hpp"

namespace dsms::engine {

// Each call of the procedure gets the argument and the time of a partition's rows in order, and gives a result for each
// row. It finds the frames itself, so it may get more of the earlier rows than they need.
class HostedAggregate final : public AggregateFunction {
 public:
  HostedAggregate(ProcedurePtr procedure, Type result) : procedure_(std::move(procedure)), result_(std::move(result)) {}

  const Procedure& procedure() const { return *procedure_; }

  Type result_type() const override { return result_; }
  std::string to_text(const std::string& argument) const override {
    return "General " + procedure_->text() + " of " + argument;
  }
  std::unique_ptr<Accumulator> make_accumulator(bool /*retracts*/) const override {
    throw std::logic_error("a hosted aggregate runs only as a window function");
  }
  std::optional<Split> split() const override { return std::nullopt; }

 private:
  ProcedurePtr procedure_;
  Type result_;
};

}  // namespace dsms::engine
