#pragma once

#include "engine/expression/expr.hpp"
#include "engine/state/row_table.hpp"

namespace dsms::engine {

// The outcome of an expression for each distinct set of its columns, while the rows' weights do not add up to zero.
class Memo {
 public:
  using Compute = std::function<ColumnPtr(const Batch&, Failures&)>;

  Memo(const ExprPtr& expr, const Fields& input);

  // Computes only the rows that it does not know.
  ColumnPtr recall(const Batch& batch, Failures& failures, const Compute& compute);
  void persist(Archive& archive);

 private:
  struct Entry {
    Weight weight = 0;
    RowId value = kNoRow;
    RowId error = kNoRow;
  };

  void learn(const Batch& batch, RowIds ids, const Compute& compute);
  void forget(RowId id);

  Positions positions_;
  RowTable keys_;
  RowStore values_;
  RowStore errors_;  // SQLSTATE and message
  Vector<Entry> entries_;
};

}  // namespace dsms::engine
