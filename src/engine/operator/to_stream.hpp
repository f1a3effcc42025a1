// Operators that look at a relation only when it is evaluated. Each adds a last column with the instant.
#pragma once

#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"

namespace dsms::engine {

// Is evaluated where any of `slides` slides or, with none, at every instant. It lives from the first instant of the
// streams under it to the first evaluation at or after their last.
class Evaluated : public Operator {
 public:
  Evaluated(Context& context, const std::vector<WindowSpec>& slides);

  Lifetime lifetime() const override;

 protected:
  Time next_slide(Time instant) const;
  // The first evaluation within the lifetime that is at or after this instant, or kNever.
  Time evaluation_from(Time instant) const;
  Duration period() const;
  void emit_stamped(const Batch& batch);
  // Emits each row as many times as its weight says.
  void emit_copies(const Batch& batch);

 private:
  std::vector<WindowBounds> slides_;
};

// State: the net change since the last evaluation.
class ChangeCollector : public Evaluated {
 public:
  ChangeCollector(Context& context, const std::vector<WindowSpec>& slides, const Types& types)
      : Evaluated(context, slides), changes_(types, Sameness::kIdentical) {}

  Time wake() const override { return changes_.empty() ? kNever : evaluation_from(now()); }

 protected:
  RowBag& changes() { return changes_; }
  void push(size_t /*port*/, const Batch& batch) override { changes_.add(batch); }
  void persist(Archive& archive) override { archive(changes_); }

 private:
  RowBag changes_;
};

// ISTREAM and DSTREAM.
//   Rule:   emits the rows whose net change, by SQL's equality, has the wanted sign.
class DifferenceStream final : public ChangeCollector {
 public:
  DifferenceStream(Context& context, const std::vector<WindowSpec>& slides, const Types& types, bool deletions);

 private:
  void flush() override;

  bool deletions_;
  std::optional<RowBag> equal_rows_;  // scratch, if equal rows can differ in their bits
};

// RSTREAM.
//   Rule:   emits the whole relation at each evaluation, but skips a long run of unchanged ones.
//   State:  also the relation as of the last evaluation.
class SnapshotStream final : public ChangeCollector {
 public:
  SnapshotStream(Context& context, const std::vector<WindowSpec>& slides, const Types& types)
      : ChangeCollector(context, slides, types), contents_(types, Sameness::kIdentical) {}

  Time wake() const override;
  Time look_ahead() override;

 private:
  void flush() override;
  void persist(Archive& archive) override;

  RowBag contents_;
  std::optional<Batch> unchanged_;  // a small relation, as it was last emitted
  Time skipped_until_ = kBeginning;
};

// Stands for RSTREAM of a tumbling window, and for ISTREAM of an unbounded one.
//   Rule:   emits each row at the first evaluation at or after its instant.
//   Needs:  the stream under the window.
//   State:  the rows that wait for it.
class DeferredStream final : public Evaluated {
 public:
  using Evaluated::Evaluated;

  Time wake() const override { return waiting_.empty() ? kNever : evaluation_from(now()); }

 private:
  void open() override;
  void push(size_t port, const Batch& batch) override;
  void persist(Archive& archive) override { archive(waiting_, due_); }

  RowBuffer waiting_;
  bool due_ = false;  // the open instant is an evaluation
};

}  // namespace dsms::engine
