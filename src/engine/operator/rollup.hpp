// SELECT CONTINUOUS and PERIODIC: aggregates at several levels of several hierarchies at once.
//   Rule:   a reading is added to its leaf, and a leaf's partial results to its cell in each set. A cell closes in the
//           last instant of its period, or in that of the punctuation with which its member is done. PERIODIC gives
//           its row then, and CONTINUOUS in each instant in which it has gained readings. A reading is rejected if its
//           own member has punctuated its time, or if one of its cells has closed.
//   Needs:  a stream, and for each hierarchy a relation as in Punctuations. It gives a stream: the keys, the labels,
//           the calls' results and the instant.
//   State:  the open cells, the leaves of the open periods, and the hierarchies' members.
#pragma once

#include "engine/operator/operator.hpp"
#include "engine/rollup/cells.hpp"

namespace dsms::engine {

class Rollup final : public Operator {
 public:
  Rollup(Context& context, std::shared_ptr<const RollupSpec> spec, const std::vector<Fields>& inputs,
         const Fields& output);

  Time wake() const override;
  Lifetime lifetime() const override;

 private:
  struct Call {
    std::unique_ptr<Accumulator> partial;  // nullptr if it cannot be split, and each cell must see each reading
    std::optional<size_t> argument;
  };

  // The new leaves that count in one set.
  struct Candidates {
    Selection rows;
    Vector<Time> ends;
  };

  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  Periods& periods(TimeUnit unit) { return periods_[static_cast<size_t>(unit)]; }
  Time closing_instant(Time end) const;
  // Whether the time of a reading may be before its instant.
  bool takes_history() const { return spec_->has_history && !has_started_; }
  Time earliest_time() const;
  // With no unit, it never ends.
  Period period_of(const Batch& readings, size_t row, std::optional<TimeUnit> unit);

  void add_readings(const Batch& batch);
  Batch admit(const Batch& readings);
  Batch refuse(const Batch& readings, const Failures& failures);
  Selection find_leaves(Batch& readings);
  Batch with_ancestors(const Batch& firsts);
  Batch keys_of(const Batch& firsts);
  Candidates candidates(size_t set, const Batch& firsts, const Batch& keys, Vector<Bool>& is_refused);
  Vector<Bool> attach(const Batch& firsts, RowIds leaves);
  void add_to_cells(RowIds leaves, size_t call, const Batch& values);
  void fold(RowIds leaves);
  void erase(RowIds leaves);

  std::shared_ptr<const RollupSpec> spec_;
  size_t time_;
  size_t width_;
  Positions leaf_columns_;  // with those that `admit` adds
  Positions member_columns_;
  Positions shown_columns_;  // of a rejected reading
  std::vector<Periods> periods_;
  std::vector<std::optional<Evaluator>> keys_;
  std::vector<Evaluator> chosen_;
  std::vector<Call> calls_;

  RowBuffer waiting_;  // for the hierarchies to be as they are at the end of the instant
  RowTable leaves_;
  Vector<Bool> is_attached_;
  Timetable leaf_ends_;
  Links leaf_cells_;
  Touched touched_;
  Cells cells_;
  RejectLog failed_cells_;
  Time latest_end_ = kBeginning;
  bool has_readings_ = false;
  bool has_started_ = false;  // an instant with readings has closed
  Touched gathered_;          // scratch
};

}  // namespace dsms::engine
