// [PARTITION BY ... SESSION gap MAX length] windows.
//   Rule:   a session's rows are emitted at the instant in which it closes, and retracted at the next.
//   Needs:  a stream, and lengths that are whole ticks. Without MAX, a row may stand for several of one instant.
//   State:  the rows of each open session. Sessions queue by their last row and by their first, which is the order
//           in which the gap and the greatest length close them.
#pragma once

#include "engine/data/window_spec.hpp"
#include "engine/operator/operator.hpp"
#include "engine/state/row_lists.hpp"

namespace dsms::engine {

class SessionWindow final : public Operator {
 public:
  // The columns with the times of the first and last rows that a row stands for.
  struct Times {
    size_t first;
    size_t last;
  };

  SessionWindow(Context& context, const WindowSpec& spec, const Fields& fields, Positions partition, Times times);

  Time wake() const override;
  Lifetime lifetime() const override;

 private:
  struct Session {
    RowLists::List rows;
    Time first = kNever;
    Time last = kBeginning;
  };

  void open() override;
  void push(size_t /*port*/, const Batch& batch) override { arrived_.hold(batch); }
  void flush() override;
  void persist(Archive& archive) override;

  Time end_of(RowId session) const;
  RowId next_to_end() const;
  void insert(const Batch& batch, Selection& closed);
  void close(RowId session, Selection& closed);

  Duration gap_;
  std::optional<Duration> longest_;
  Positions partition_columns_;
  Times times_;

  RowBuffer arrived_;
  RowStore rows_;
  RowLists in_session_;
  RowTable keys_;
  Vector<Session> sessions_;
  RowLists by_first_;
  RowLists by_last_;
  RowLists::List first_queue_;
  RowLists::List last_queue_;
  Time latest_end_ = kBeginning;
  RowBuffer shown_;
  Time shown_until_ = kNever;
};

}  // namespace dsms::engine
