// All that a MATCH_RECOGNIZE clause says, in the engine's terms.
#pragma once

#include "engine/aggregate/aggregate.hpp"
#include "engine/data/time.hpp"
#include "engine/expression/procedure.hpp"
#include "engine/pattern/automaton.hpp"

namespace dsms::engine {

// A partial match has a step for each row that it has taken. A step is a few words: these, and then one for each mark.
enum StepWord : uint32_t { kParentWord, kRowWord, kLabelWord, kFlagsWord, kFirstMarkWord };

struct PatternSpec {
  struct Variable {
    std::string name;
    ExprPtr row_test;  // the terms of its condition that read the row alone; it reads the input and the lags
    // The other terms, and those that can fail. It reads `reads`, with the row taken as this variable.
    ExprPtr test{};
    bool reads_match = false;  // if not, `test` runs only where `row_test` has failed
  };

  // Something that a step remembers of the rows so far that are one of `variables`. It is 0 until there is one.
  struct Mark {
    enum class Holds : uint8_t { kRow, kLabel, kFolded, kCount };

    Variables variables = kAllVariables;
    Holds holds = Holds::kRow;
    size_t fold = 0;
    bool from_first = false;
    // The word of the mark that is one row nearer to the first or the last, unless this is that row's.
    std::optional<uint32_t> nearer{};

    bool operator==(const Mark&) const = default;
  };

  // A running value. For each row that is one of `variables`, `next` gives the value for the mark at `word`.
  struct Fold {
    Variables variables = kAllVariables;
    uint32_t word = 0;
    ExprPtr next;
  };

  // An aggregate that is computed from all the rows. The arguments read `stored` and `label`.
  struct Total {
    Variables variables = kAllVariables;
    std::vector<ExprPtr> arguments;
    AggregateCall call{};      // unless there is a procedure
    ProcedurePtr procedure{};  // gives one row for each call
  };

  // A value of a partial match.
  struct Read {
    enum class Kind : uint8_t { kColumn, kLabel, kFolded, kCount, kTotal, kKey, kMatchNumber };

    Kind kind = Kind::kColumn;
    uint32_t word = kRowWord;
    size_t source = 0;      // a column's id, or the number of a fold, a total or a key
    bool is_final = false;  // of the whole match, and not of its rows up to the one that is shown

    bool operator==(const Read&) const = default;
  };

  // A column of an earlier row of the partition.
  struct Lag {
    Field result;
    Field source;
    int64_t rows = 1;
  };

  struct Span {
    ColumnId start = 0;
    ColumnId end = 0;
  };

  enum class Rows : uint8_t { kOne, kAll, kAllButEmpty, kAllAndUnmatched };
  enum class Skip : uint8_t { kPastLastRow, kToNextRow, kToMark };

  // The columns that it reads of its input.
  std::set<ColumnId> input_columns() const;
  // For explain: what each variable tests of the row, and then of the partial match.
  std::string conditions_text() const;
  // Whether a row that fits no variable can still give a result.
  bool tries_every_row() const { return automaton.states[Automaton::kStart].accepts || rows == Rows::kAllAndUnmatched; }

  Automaton automaton;
  std::vector<Variable> variables;
  std::vector<ColumnId> partition;
  ColumnId time = 0;
  std::optional<Span> span;
  std::optional<Duration> within;
  Rows rows = Rows::kOne;
  Skip skip = Skip::kPastLastRow;
  uint32_t skip_word = 0;
  bool numbers_matches = false;

  std::vector<Lag> lags;
  Fields stored;  // what is kept of a row
  Field label;    // the name of a row's variable
  std::vector<Mark> marks;
  // The conditions read only the first so many marks. There is no such number if they read a total.
  std::optional<size_t> tested_marks;
  std::vector<Fold> folds;  // each after those that it reads
  std::vector<Total> totals;
  std::vector<Read> reads;
  Fields read_fields;  // one for each of `reads`
  std::string text;    // for explain
};

}  // namespace dsms::engine
