// Works out what a partial match must remember, from what the pattern's expressions read of it.
#pragma once

#include "cql/bind/builder.hpp"
#include "engine/pattern/spec.hpp"

namespace dsms::cql {

// A row of a match.
struct MatchRow {
  engine::Variables variables = engine::kAllVariables;
  bool from_first = false;
  size_t offset = 0;
  int64_t lag = 0;  // and then so many rows back in the partition
  bool is_final = false;
  bool is_own = false;  // the row that is being tested or shown, whatever the other fields but `lag` say
};

// A row value is an expression over the input's columns and `spec.label`. The others are over the spec's reads.
class MatchMemory {
 public:
  using Spec = engine::PatternSpec;

  MatchMemory(Spec& spec, Builder& builder) : spec_(spec), builder_(builder) {}

  ExprPtr read(const Spec::Read& read, const std::string& name, const engine::Type& type);
  // `prefix` says which row it is, for explain.
  ExprPtr value_in(const MatchRow& row, const ExprPtr& row_value, const std::string& prefix);
  ExprPtr count(engine::Variables variables, bool is_final, const std::string& name);
  ExprPtr total(Spec::Total total, bool is_final, const Field& result);

  // `next` reads the value so far as the column `earlier`, which `as_read` replaces, given the fold's number.
  size_t add_fold(engine::Variables variables, const ExprPtr& next, const Field& earlier,
                  const std::function<ExprPtr(size_t)>& as_read);
  // As it was `offset` of its rows ago. Before its first row it is `initial`, or NULL if there is none.
  ExprPtr folded(size_t fold, const MatchRow& row, const Field& like, const ExprPtr& initial);
  uint32_t row_word(const MatchRow& row) { return word_of(row, Spec::Mark::Holds::kRow); }

  // The same value as a row value, if it reads just the own row's columns; otherwise nullptr.
  ExprPtr as_row_value(const ExprPtr& value) const;
  // Drops the reads that neither the spec's expressions nor `results` use, and lists the columns to store.
  void finish(const Exprs& results, const Field& time);

 private:
  uint32_t word_of(const MatchRow& row, Spec::Mark::Holds holds, size_t fold = 0);
  Field lagged(const Field& column, int64_t rows);
  void note_columns(const ExprPtr& row_value);

  Spec& spec_;
  Builder& builder_;
  std::map<engine::ColumnId, Field> columns_;  // of the input and the lags
};

}  // namespace dsms::cql
