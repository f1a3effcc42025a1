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

inline Types types_of(const Fields& fields, const Positions& positions) {
  Types types;
  for (const size_t position : positions) types.push_back(fields[position].type);
  return types;
}

inline Types types_of(const Fields& fields) { return types_of(fields, all_positions(fields.size())); }

inline Fields concatenated(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace dsms::engine
