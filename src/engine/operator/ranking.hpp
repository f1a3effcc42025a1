// How rows are ordered and numbered.
#pragma once

#include <optional>

#include "engine/aggregate/aggregate.hpp"
#include "engine/data/time.hpp"
#include "engine/expression/procedure.hpp"

namespace dsms::engine {

// Values compare by `ordering`, or else by that of the column's type, or else as their storage does.
struct SortKey {
  ColumnId column = 0;
  bool descending = false;
  bool nulls_first = false;
  std::shared_ptr<const Ordering> ordering{};
};

// SQL's row_number, rank and dense_rank.
enum class Numbering : uint8_t { kRowNumber, kRank, kDenseRank };

// A window function on a stream, whose frame ends at the current row.
struct OverCall {
  enum class Kind : uint8_t {
    kNumber,      // by `numbering`
    kLag,         // `call.argument`, `rows` rows back; NULL if there is no such row
    kFirstValue,  // `call.argument`, in the frame's first row
    kAggregate,   // `call`, over the frame
    kHosted,      // `procedure`, on `call.argument` over the frame
  };

  Kind kind = Kind::kAggregate;
  Numbering numbering = Numbering::kRowNumber;
  AggregateCall call{};
  // The frame starts this many rows back, or this long ago, or with neither at the partition's first row.
  std::optional<int64_t> rows{};
  std::optional<Duration> range{};
  bool peers = false;  // as in RANGE, it also has the later rows with the same time
  // Each call gets the argument and the time of a partition's rows in order, and gives a result for each row. It finds
  // the frames itself, so it may get more of the earlier rows than they need.
  ProcedurePtr procedure{};
};

}  // namespace dsms::engine
