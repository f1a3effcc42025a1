// Sorts a column at a time, on numbers that stand for its values. Only the rows that tie go on to the next column.
#include <algorithm>

#include "engine/data/batch.hpp"
#include "engine/data/rank.hpp"

namespace dsms::engine {

namespace {

struct Ranked {
  int64_t rank;
  RowId row;
};

void sort_by(std::span<const Column* const> columns, std::span<Ranked> rows);

// Sorts, and then calls `break_ties` for each run of rows that tie.
template <typename Before, typename BreakTies>
void sort_with_ties(std::span<Ranked> rows, Before before, BreakTies break_ties) {
  if (!std::is_sorted(rows.begin(), rows.end(), before)) std::sort(rows.begin(), rows.end(), before);
  for (size_t first = 0, end = 1; first < rows.size(); first = end++) {
    while (end < rows.size() && !before(rows[first], rows[end])) ++end;
    if (end - first > 1) break_ties(rows.subspan(first, end - first));
  }
}

template <typename T>
void sort_by_first(std::span<const Column* const> columns, std::span<Ranked> rows) {
  const T* values = columns[0]->values<T>();
  for (Ranked& each : rows) each.rank = rank_of(values[each.row]);
  const auto by_value = [values](const Ranked& left, const Ranked& right) {
    // Identical values are common, and need not be ordered.
    if constexpr (std::is_same_v<T, Inet>) {
      if (std::memcmp(values + left.row, values + right.row, sizeof(T)) == 0) return false;
    }
    return is_canonically_less(values[left.row], values[right.row]);
  };
  const auto by_rank = [](const Ranked& left, const Ranked& right) { return left.rank < right.rank; };
  const auto by_later_columns = [&](std::span<Ranked> tied) { sort_by(columns.subspan(1), tied); };
  sort_with_ties(rows, by_rank, [&](std::span<Ranked> tied) {
    std::is_integral_v<T> ? by_later_columns(tied) : sort_with_ties(tied, by_value, by_later_columns);
  });
}

void sort_by(std::span<const Column* const> columns, std::span<Ranked> rows) {
  if (rows.size() < 2) return;
  if (columns.empty()) {
    std::ranges::sort(rows, {}, &Ranked::row);
    return;
  }
  if (const Bool* nulls = columns[0]->nulls(); nulls != nullptr) {
    const auto last =
        std::partition(rows.begin(), rows.end(), [nulls](const Ranked& each) { return nulls[each.row] == 0; });
    sort_by(columns.subspan(1), rows.subspan(last - rows.begin()));
    rows = rows.first(last - rows.begin());
  }
  visit(columns[0]->storage(), [&]<typename T>(T) { sort_by_first<T>(columns, rows); });
}

}  // namespace

Batch sorted(const Batch& batch, const Positions& keys) {
  std::vector<const Column*> columns;
  for (const size_t key : keys) columns.push_back(&batch.column(key));
  Vector<Ranked> ranked(batch.size());
  for (RowId row = 0; row < ranked.size(); ++row) ranked[row].row = row;
  sort_by(columns, ranked);
  Selection rows(ranked.size());
  std::ranges::transform(ranked, rows.begin(), &Ranked::row);
  return std::ranges::is_sorted(rows) ? batch : batch.select(std::move(rows));
}

}  // namespace dsms::engine
