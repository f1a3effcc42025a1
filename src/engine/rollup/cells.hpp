#pragma once

#include "engine/expression/evaluator.hpp"
#include "engine/expression/fields.hpp"
#include "engine/rollup/links.hpp"
#include "engine/rollup/punctuations.hpp"
#include "engine/rollup/spec.hpp"

namespace dsms::engine {

// The open cells of all sets: their totals, when they close, and which of them are shown.
class Cells {
 public:
  using Consumer = std::function<void(const Batch&, const Failures&)>;

  // A row has the keys, the labels and the calls' results. `totals` stand for the spec's calls.
  Cells(const RollupSpec& spec, const Fields& row, const std::vector<AggregateCall>& totals, Duration tick,
        const std::vector<Fields>& hierarchies);

  Punctuations& punctuations(size_t hierarchy) { return hierarchies_[hierarchy]; }
  Accumulator& total(size_t call) { return *totals_[call]; }
  size_t id_limit() const { return keys_.id_limit(); }
  Time first_end() const { return ends_.first_end(); }
  Time next_punctuation() const;

  // `keys` has all the keys of the spec, and `ends` says when each row's cell ends.
  void mark_punctuated(size_t set, const Batch& keys, std::span<const Time> ends, Vector<Bool>& is_closed);
  Selection find_or_open(size_t set, const Batch& keys, std::span<const Time> ends);
  void anchor(RowId cell, size_t place, RowId anchor);

  // Ends an instant. Gives the cells that its punctuations close, and those that end by `horizon`.
  Selection closing(Time instant, Time horizon);
  // Passes on the rows of these cells, and of those whose anchors have come to hold, as far as they are shown.
  // `on_failure` gets anchors, where the condition failed on some.
  void show(RowIds cells, const Consumer& consumer, const Consumer& on_failure);
  void erase(RowIds cells);

  void persist(Archive& archive);

 private:
  Selection by_set(Selection cells) const;
  Batch rows_of(RowIds cells, Failures& failures);
  void judge(size_t set, RowIds anchors, const Consumer& on_failure);
  bool is_shown(RowId cell) const;

  const RollupSpec& spec_;
  Types key_types_;
  RowTable keys_;  // and the set's number
  Selection sets_;
  std::vector<std::unique_ptr<Accumulator>> totals_;
  Timetable ends_;
  std::vector<Punctuations> hierarchies_;
  std::vector<std::optional<Evaluator>> conditions_;
  Links anchors_;
  Vector<Bool> holds_;
  Touched gathered_;  // scratch
};

}  // namespace dsms::engine
