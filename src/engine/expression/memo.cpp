#include "engine/expression/memo.hpp"

#include "engine/data/archive.hpp"
#include "engine/expression/fields.hpp"

namespace dsms::engine {

namespace {

Positions positions_read(const ExprPtr& expr, const Fields& input) {
  const std::set<ColumnId> read = columns_of(expr);
  Positions positions;
  for (size_t i = 0; i < input.size(); ++i) {
    if (read.contains(input[i].id)) positions.push_back(i);
  }
  return positions;
}

Batch error_row(const Failure& failure) {
  Batch row(1);
  row.add(filled_column<Bytes>(Storage::kBytes, 1, failure.sqlstate));
  row.add(filled_column<Bytes>(Storage::kBytes, 1, failure.message));
  return row;
}

std::string text_at(const Batch& row, size_t position) { return std::string(*row.column(position).values<Bytes>()); }

}  // namespace

Memo::Memo(const ExprPtr& expr, const Fields& input)
    : positions_(positions_read(expr, input)),
      keys_(types_of(input, positions_), Sameness::kIdentical),
      values_({expr->type}),
      errors_(Types(2, {Storage::kBytes})) {}

ColumnPtr Memo::recall(const Batch& batch, Failures& failures, const Compute& compute) {
  const Selection ids = keys_.find_or_insert(batch.project(positions_));
  entries_.resize(keys_.id_limit());
  learn(batch, ids, compute);

  Selection values(ids.size());
  for (RowId row = 0; row < ids.size(); ++row) {
    Entry& entry = entries_[ids[row]];
    entry.weight += batch.weight(row);
    values[row] = entry.value;
    if (entry.error == kNoRow) continue;
    const Batch error = errors_.gather({&entry.error, 1});
    failures.push_back({row, text_at(error, 0), text_at(error, 1)});
  }
  ColumnPtr result = values_.gather(values).shared_column(0);
  for (const RowId id : ids) {
    if (entries_[id].weight == 0 && keys_.contains(id)) forget(id);
  }
  return result;
}

void Memo::learn(const Batch& batch, RowIds ids, const Compute& compute) {
  // Any value but kNoRow keeps a second row with the same key from being computed.
  const Selection rows = rows_where(ids.size(), [&](size_t row) {
    RowId& value = entries_[ids[row]].value;
    return value == kNoRow && std::exchange(value, 0) == kNoRow;
  });
  if (rows.empty()) return;
  Failures failures;
  Batch results(rows.size());
  results.add(compute(batch.select(rows), failures));
  const Selection values = values_.insert(results);
  for (size_t i = 0; i < rows.size(); ++i) entries_[ids[rows[i]]].value = values[i];
  for (const Failure& failure : failures)
    entries_[ids[rows[failure.row]]].error = errors_.insert(error_row(failure))[0];
}

void Memo::forget(RowId id) {
  const Entry entry = std::exchange(entries_[id], {});
  keys_.erase(id);
  values_.erase(entry.value);
  if (entry.error != kNoRow) errors_.erase(entry.error);
}

void Memo::persist(Archive& archive) { archive(keys_, values_, errors_, entries_); }

}  // namespace dsms::engine
