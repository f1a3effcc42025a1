// [PARTITION BY ... ROWS n RANGE ...] windows.
//   Rule:   each row, by timestamp and then arrival, pushes out the oldest of a full partition. A row that comes and
//           goes between two evaluations is never emitted.
//   Needs:  a stream.
//   State:  the rows, each in its partition's queue and in one queue of all, which serves the range.
#pragma once

#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"
#include "engine/state/row_lists.hpp"

namespace dsms::engine {

class RowsWindow final : public Operator {
 public:
  RowsWindow(Context& context, const WindowSpec& spec, const Fields& fields, Positions partition, size_t time);

  Time wake() const override;

 private:
  struct Partition {
    RowLists::List rows;
    int64_t size = 0;
  };
  struct Member {
    Time leaves = kNever;
    RowId partition = kNoRow;
    uint32_t emitted = 0;
  };

  void push(size_t /*port*/, const Batch& batch) override { arrived_.hold(batch); }
  void flush() override;
  void persist(Archive& archive) override;

  void take_arrivals();
  void insert(const Batch& batch, RowIds keys, Time leaves);
  void evict(RowId row);
  void emit_changes();

  WindowBounds bounds_;
  int64_t capacity_;
  Positions partition_columns_;
  size_t time_column_;

  RowBuffer arrived_;
  RowStore rows_;
  Vector<Member> members_;
  RowTable keys_;
  Vector<Partition> partitions_;
  Vector<int64_t> arrivals_;  // scratch, for each partition; zero between instants
  RowLists in_partition_;
  RowLists by_age_;
  RowLists::List all_;
  RowId first_new_ = kNoRow;  // it and the rest of all_ have not been emitted
  Selection evicted_;         // emitted, and not yet retracted
};

}  // namespace dsms::engine
