#include "cql/bind/pattern_memory.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "plan/tree.hpp"

namespace dsms::cql {

namespace {

using MarkHolds = engine::PatternSpec::Mark::Holds;
using ReadKind = engine::PatternSpec::Read::Kind;

constexpr size_t kMostMarks = 1000;

// Adds it unless it is there.
template <typename T>
size_t place_among(std::vector<T>& elements, const T& element) {
  const size_t place = std::ranges::find(elements, element) - elements.begin();
  if (place == elements.size()) elements.push_back(element);
  return place;
}

}  // namespace

ExprPtr MatchMemory::read(const Spec::Read& read, const std::string& name, const engine::Type& type) {
  const size_t place = place_among(spec_.reads, read);
  if (place == spec_.read_fields.size()) spec_.read_fields.push_back(builder_.field(name, type));
  return engine::column_expr(spec_.read_fields[place]);
}

uint32_t MatchMemory::word_of(const MatchRow& row, MarkHolds holds, size_t fold) {
  Spec::Mark mark{row.variables, holds, fold, row.from_first};
  for (size_t offset = 0; offset <= row.offset; ++offset) {
    mark.nearer = engine::kFirstMarkWord + place_among(spec_.marks, mark);
  }
  if (spec_.marks.size() > kMostMarks) {
    throw pg::Error(ERRCODE_STATEMENT_TOO_COMPLEX,
                    fmt::format("pattern remembers more than {} rows and values of a match", kMostMarks));
  }
  return *mark.nearer;
}

void MatchMemory::note_columns(const ExprPtr& row_value) {
  if (row_value->op == engine::Op::kColumn) {
    columns_.try_emplace(row_value->column, Field{row_value->column, row_value->text, row_value->type});
  }
  for (const ExprPtr& argument : row_value->arguments) note_columns(argument);
}

Field MatchMemory::lagged(const Field& column, int64_t rows) {
  if (rows == 0) return column;
  for (const Spec::Lag& lag : spec_.lags) {
    if (lag.source.id == column.id && lag.rows == rows) return lag.result;
  }
  const Field result = builder_.field(fmt::format("PREV({}, {})", column.name, rows), column.type);
  spec_.lags.push_back({result, column, rows});
  return columns_[result.id] = result;
}

ExprPtr MatchMemory::value_in(const MatchRow& row, const ExprPtr& row_value, const std::string& prefix) {
  note_columns(row_value);
  return engine::substitute(row_value, [&](engine::ColumnId id) {
    if (id == spec_.label.id) {
      const uint32_t word = word_of(row.is_own ? MatchRow() : row, MarkHolds::kLabel);
      return read({ReadKind::kLabel, word, 0, row.is_final}, prefix + spec_.label.name, spec_.label.type);
    }
    const Field column = lagged(columns_.at(id), row.lag);
    const uint32_t word = row.is_own ? engine::kRowWord : row_word(row);
    return read({ReadKind::kColumn, word, column.id, row.is_final}, prefix + column.name, column.type);
  });
}

ExprPtr MatchMemory::count(engine::Variables variables, bool is_final, const std::string& name) {
  return read({ReadKind::kCount, word_of({variables}, MarkHolds::kCount), 0, is_final}, name, engine::bigint_type());
}

ExprPtr MatchMemory::total(Spec::Total total, bool is_final, const Field& result) {
  for (const ExprPtr& argument : total.arguments) note_columns(argument);
  spec_.totals.push_back(std::move(total));
  return read({ReadKind::kTotal, 0, spec_.totals.size() - 1, is_final}, result.name, result.type);
}

size_t MatchMemory::add_fold(engine::Variables variables, const ExprPtr& next, const Field& earlier,
                             const std::function<ExprPtr(size_t)>& as_read) {
  const size_t fold = spec_.folds.size();
  spec_.folds.push_back({variables, word_of({variables}, MarkHolds::kFolded, fold), nullptr});
  // Until the fold has set it, a step has the value of its parent.
  const ExprPtr so_far = as_read(fold);
  spec_.folds[fold].next =
      engine::substitute(next, [&](engine::ColumnId id) { return id == earlier.id ? so_far : nullptr; });
  return fold;
}

ExprPtr MatchMemory::folded(size_t fold, const MatchRow& row, const Field& like, const ExprPtr& initial) {
  const uint32_t word = word_of({spec_.folds[fold].variables, false, row.offset}, MarkHolds::kFolded, fold);
  ExprPtr value = read({ReadKind::kFolded, word, fold, row.is_final}, like.name, like.type);
  if (!initial) return value;
  const ExprPtr number = read({ReadKind::kCount, word, 0, row.is_final}, "rows of " + like.name, engine::bigint_type());
  const ExprPtr is_unset = engine::make_expr(engine::Op::kEqual, {number, engine::bigint_expr(0)});
  return engine::make_expr(engine::Op::kCase, {is_unset, initial, value});
}

ExprPtr MatchMemory::as_row_value(const ExprPtr& value) const {
  bool is_of_own_row = true;
  const ExprPtr row_value = engine::substitute(value, [&](engine::ColumnId id) {
    const Spec::Read& read = spec_.reads[position_of(spec_.read_fields, id)];
    is_of_own_row = is_of_own_row && read.kind == ReadKind::kColumn && read.word == engine::kRowWord;
    return is_of_own_row ? engine::column_expr(columns_.at(read.source)) : nullptr;
  });
  return is_of_own_row ? row_value : nullptr;
}

void MatchMemory::finish(const Exprs& results, const Field& time) {
  plan::Columns used;
  plan::add_columns(used, results);
  for (const Spec::Variable& variable : spec_.variables) plan::add_columns(used, {variable.test});
  for (const Spec::Fold& fold : spec_.folds) plan::add_columns(used, {fold.next});
  // The time tells which row it was that failed.
  plan::Columns stored{time.id};
  columns_.try_emplace(time.id, time);
  for (size_t place = spec_.reads.size(); place-- > 0;) {
    if (!used.contains(spec_.read_fields[place].id)) {
      spec_.reads.erase(spec_.reads.begin() + static_cast<ptrdiff_t>(place));
    } else if (spec_.reads[place].kind == ReadKind::kColumn) {
      stored.insert(spec_.reads[place].source);
    }
  }
  spec_.read_fields = plan::only(spec_.read_fields, used);
  for (const Spec::Total& total : spec_.totals) plan::add_columns(stored, total.arguments);
  stored.erase(spec_.label.id);
  for (const engine::ColumnId id : stored) spec_.stored.push_back(columns_.at(id));
}

}  // namespace dsms::cql
