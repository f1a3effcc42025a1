// A subplan that one query reads in several places runs once, under a Fork, and a Branch stands in each other place.
//   Rule:   changes pass through.
//   Needs:  the Fork to come after its Branches among the dataflow's operators, so that what reads a Branch is opened
//           before the subplan, and flushed after it.
#pragma once

#include "engine/operator/operator.hpp"

namespace dsms::engine {

class Branch final : public Operator {
 public:
  using Operator::Operator;

  Lifetime lifetime() const override { return fork_->lifetime(); }
  Time look_ahead() override { return fork_->look_ahead(); }

 private:
  friend class Fork;

  void push(size_t /*port*/, const Batch& batch) override { emit(batch); }

  Operator* fork_ = nullptr;
};

class Fork final : public Operator {
 public:
  Fork(Context& context, std::vector<Branch*> branches) : Operator(context), branches_(std::move(branches)) {
    for (Branch* branch : branches_) branch->fork_ = this;
  }

 private:
  void push(size_t /*port*/, const Batch& batch) override {
    for (Branch* branch : branches_) branch->run_push(0, batch);
    emit(batch);
  }

  std::vector<Branch*> branches_;
};

}  // namespace dsms::engine
