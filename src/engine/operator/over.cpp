#include "engine/operator/over.hpp"

#include <algorithm>

namespace dsms::engine {

Over::Over(Context& context, const Fields& input, Positions partition, size_t time, const std::vector<OverCall>& calls)
    : Operator(context, input),
      partition_columns_(std::move(partition)),
      time_column_(time),
      keys_(types_of(input, partition_columns_), Sameness::kSql) {
  for (const OverCall& call : calls) frames_.push_back(make_frame(call, input));
}

void Over::flush() {
  if (arrived_.empty()) return;
  const Batch rows = sorted(arrived_.take(), {time_column_});
  const Selection partitions = keys_.find_or_insert(rows.project(partition_columns_));
  const FrameInput input{rows, partitions, keys_.id_limit(), rows.column(time_column_).values<Time>()};
  Batch extended = rows;
  Failures failures;
  for (const auto& frame : frames_) {
    context().host.poll();
    extended.add(frame->advance(input, emptied_, failures));
  }
  for (const RowId partition : emptied_.take()) {
    const auto remembers = [&](const auto& frame) { return frame->remembers(partition); };
    if (std::ranges::none_of(frames_, remembers)) keys_.erase(partition);
  }
  expand(without_failed(rows, extended, failures), emitter());
}

void Over::persist(Archive& archive) {
  archive(arrived_, keys_);
  for (const auto& frame : frames_) frame->persist(archive);
}

}  // namespace dsms::engine
