// Finds the columns of a batch by their fields.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "engine/expression/expr.hpp"
#include "engine/state/row_store.hpp"

namespace dsms::engine {

inline size_t position_of(const Fields& fields, ColumnId id) {
  const auto found = std::find_if(fields.begin(), fields.end(), [id](const Field& field) { return field.id == id; });
  if (found == fields.end()) throw std::logic_error("a plan reads a column that its input lacks");
  return found - fields.begin();
}

inline Positions positions_of(const Fields& fields, const std::vector<ColumnId>& ids) {
  Positions positions;
  for (const ColumnId id : ids) positions.push_back(position_of(fields, id));
  return positions;
}

inline Types types_of(const Fields& fields, const Positions& positions) {
  Types types;
  for (const size_t position : positions) types.push_back(fields[position].type);
  return types;
}

inline Types types_of(const Fields& fields) { return types_of(fields, all_positions(fields.size())); }

// The rows that have no NULL in these columns.
inline Batch without_nulls(const Batch& rows, const Positions& positions) {
  Vector<Bool> has_null;
  for (const size_t position : positions) {
    const Bool* nulls = rows.column(position).nulls();
    if (nulls == nullptr) continue;
    has_null.resize(rows.size());
    std::transform(has_null.begin(), has_null.end(), nulls, has_null.begin(), std::bit_or<>());
  }
  return has_null.empty() ? rows : rows.select(rows_where(rows.size(), [&](size_t row) { return has_null[row] == 0; }));
}

inline Fields concatenated(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace dsms::engine
