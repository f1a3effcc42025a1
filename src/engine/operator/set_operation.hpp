// EXCEPT and INTERSECT, with and without ALL.
//   Rule:   a row's weight follows from its two counts, and each change of it is emitted.
//   Needs:  two relations with the same columns.
//   State:  the distinct rows, with their count in each input.
#pragma once

#include <array>

#include "engine/operator/operator.hpp"

namespace dsms::engine {

class SetOperation final : public Operator {
 public:
  SetOperation(Context& context, const Types& types, bool intersects, bool all)
      : Operator(context), intersects_(intersects), all_(all), rows_(types, Sameness::kSql) {}

 private:
  using Counts = std::array<Weight, 2>;

  void push(size_t port, const Batch& batch) override;
  void persist(Archive& archive) override { archive(rows_, counts_); }

  Weight weight_of(Counts counts) const;

  bool intersects_;
  bool all_;
  RowTable rows_;
  Vector<Counts> counts_;
};

}  // namespace dsms::engine
