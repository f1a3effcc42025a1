// One window function's view of each partition of a stream.
#pragma once

#include "engine/operator/ranking.hpp"
#include "engine/state/row_lists.hpp"
#include "engine/state/row_store.hpp"
#include "engine/state/touched.hpp"

namespace dsms::engine {

// The rows of one instant, in order.
struct FrameInput {
  const Batch& rows;
  RowIds partitions;
  size_t partition_limit;
  const Time* times;
};

class Frame {
 public:
  virtual ~Frame() = default;

  // The function's value for each row. Adds to `emptied` the partitions of which it may have nothing left.
  virtual ColumnPtr advance(const FrameInput& input, Touched& emptied, Failures& failures) = 0;
  virtual bool remembers(RowId /*partition*/) const { return true; }
  virtual void persist(Archive& archive) = 0;
};

// The call's argument is one of the fields.
std::unique_ptr<Frame> make_frame(const OverCall& call, const Fields& fields);

}  // namespace dsms::engine
