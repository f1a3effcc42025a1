#include "engine/aggregate/definition.hpp"

namespace dsms::engine {

namespace {

class DefinedFunction final : public AggregateFunction, public std::enable_shared_from_this<DefinedFunction> {
 public:
  explicit DefinedFunction(Definition definition) : definition_(std::move(definition)) {}

  Type result_type() const override { return definition_.result; }

  std::string to_text(const std::string& argument) const override {
    return definition_.name + "(" + (argument.empty() ? "*" : argument) + ")";
  }

  std::unique_ptr<Accumulator> make_accumulator(bool retracts) const override {
    return definition_.make_accumulator(retracts);
  }

  std::optional<Split> split() const override {
    const AggregateFunctionPtr self = shared_from_this();
    return Split{definition_.partial ? definition_.partial : self, definition_.combine ? definition_.combine : self};
  }

 private:
  Definition definition_;
};

}  // namespace

AggregateFunctionPtr define(Definition definition) { return std::make_shared<DefinedFunction>(std::move(definition)); }

}  // namespace dsms::engine
