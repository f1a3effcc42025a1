// Part of a query that the host runs, where no operator can.
#pragma once

#include "engine/expression/expr.hpp"

namespace dsms::engine {

// Rows, with no weights, for several calls: those of call i end at `ends[i]`, where those of the next begin.
// With no `ends`, each call has all the rows.
struct Portions {
  Batch rows;
  Selection ends;

  size_t begin(size_t call) const { return call == 0 || ends.empty() ? 0 : ends[call - 1]; }
  size_t end(size_t call) const { return ends.empty() ? rows.size() : ends[call]; }

  // For results of one column: its values in these rows, with NULL for kNoRow.
  ColumnPtr values_at(RowIds places) const;
  // The same for each call's first row, if it has one.
  ColumnPtr first_values() const;
};

class Procedure {
 public:
  virtual ~Procedure() = default;

  // For explain.
  virtual std::string text() const = 0;
  // Makes `calls` calls, at least one, each on its portion of every input. The result has `ends`, and all its columns
  // even if it has no rows. A call that raises a data error has no rows, and its number is the row of a failure.
  virtual Portions run(std::span<const Portions> inputs, size_t calls, Failures& failures) const = 0;
};
using ProcedurePtr = std::shared_ptr<const Procedure>;

}  // namespace dsms::engine
