#include "engine/expression/procedure.hpp"

#include <algorithm>

namespace dsms::engine {

ColumnPtr Portions::values_at(RowIds places) const {
  const auto padded = null_column(rows.storage(0), 1);
  rows.append_to(*padded, 0);
  Selection shifted(places.size());
  std::ranges::transform(places, shifted.begin(), [](RowId place) { return place == kNoRow ? 0 : place + 1; });
  const auto values = make_column(padded->storage(), 0);
  values->append(*padded, shifted);
  return values;
}

ColumnPtr Portions::first_values() const {
  Selection firsts(ends.size());
  for (size_t call = 0; call < firsts.size(); ++call) firsts[call] = begin(call) < end(call) ? begin(call) : kNoRow;
  return values_at(firsts);
}

}  // namespace dsms::engine
