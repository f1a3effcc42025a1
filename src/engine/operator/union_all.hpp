// UNION ALL.
//   Rule:   changes pass through. Of streams, an instant's rows come input by input, however they arrived.
//   State:  of streams, the open instant's rows of all inputs but the first.
#pragma once

#include "engine/operator/operator.hpp"

namespace dsms::engine {

class UnionAll final : public Operator {
 public:
  UnionAll(Context& context, size_t inputs, bool ordered) : Operator(context), held_(ordered ? inputs : 0) {}

 private:
  void push(size_t port, const Batch& batch) override {
    if (port == 0 || held_.empty()) {
      emit(batch);
    } else {
      held_[port].hold(batch);
    }
  }

  void flush() override {
    for (RowBuffer& rows : held_) rows.drain(emitter());
  }

  void persist(Archive& archive) override { archive(held_); }

  std::vector<RowBuffer> held_;
};

}  // namespace dsms::engine
