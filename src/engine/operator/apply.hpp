// Calls the host's procedure for each row, as LATERAL does.
//   Rule:   each row gives itself beside each of its call's rows, in order.
//   Needs:  a first input that never retracts. If there are others, it is a stream, whose rows wait for the instant
//           to close and then see the whole of them.
//   State:  the other inputs.
#pragma once

#include "engine/expression/procedure.hpp"
#include "engine/operator/operator.hpp"

namespace dsms::engine {

// Makes, of a procedure on some columns of one row, one that takes the whole row and puts it before each result.
ProcedurePtr lateral_procedure(ProcedurePtr procedure, Positions arguments, bool keeps_empty);

// The call that gave each row.
Selection calls_of(const Portions& results);

class Apply final : public Operator {
 public:
  // The procedure is a lateral one.
  Apply(Context& context, ProcedurePtr procedure, const std::vector<Fields>& inputs);

 private:
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  void call(const Batch& rows, std::vector<Portions>& inputs);

  ProcedurePtr procedure_;
  RowBuffer waiting_;
  std::vector<RowBag> others_;
};

}  // namespace dsms::engine
