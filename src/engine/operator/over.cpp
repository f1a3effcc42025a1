#include "engine/operator/over.hpp"

#include <algorithm>

namespace dsms::engine {

Over::Over(Context& context, const Fields& input, Positions partition, size_t time, const std::vector<OverCall>& calls)
    : Operator(context, input),
      partition_columns_(std::move(partition)),
      time_column_(time),
      keys_(types_of(input, partition_columns_), Sameness::kSql) {
  for (const OverCall& call : calls) {
    frames_.push_back(make_frame(call, input));
    takes_whole_instants_ |= call.peers || call.kind == OverCall::Kind::kHosted;
  }
}

void Over::push(size_t /*port*/, const Batch& batch) {
  const std::span times(batch.column(time_column_).values<Time>(), batch.size());
  latest_ = latest_ <= times.front() && std::ranges::is_sorted(times) ? times.back() : kNever;
  arrived_.hold(batch);
}

void Over::flush() {
  if (arrived_.empty()) return;
  const bool is_in_order = std::exchange(latest_, kBeginning) != kNever;
  if (is_in_order && !takes_whole_instants_) {
    // A batch at a time stays in the cache.
    arrived_.drain([this](const Batch& rows) { advance(rows); });
  } else {
    advance(is_in_order ? arrived_.take() : sorted(arrived_.take(), {time_column_}));
  }
  for (const RowId partition : emptied_.take()) {
    const auto remembers = [&](const auto& frame) { return frame->remembers(partition); };
    if (std::ranges::none_of(frames_, remembers)) keys_.erase(partition);
  }
}

void Over::advance(const Batch& rows) {
  const Selection partitions = keys_.find_or_insert(rows.project(partition_columns_));
  const FrameInput input{rows, partitions, keys_.id_limit(), rows.column(time_column_).values<Time>()};
  Batch extended = rows;
  Failures failures;
  for (const auto& frame : frames_) {
    context().host.poll();
    extended.add(frame->advance(input, emptied_, failures));
  }
  expand(without_failed(rows, extended, failures), emitter());
}

void Over::persist(Archive& archive) {
  archive(arrived_, latest_, keys_);
  for (const auto& frame : frames_) frame->persist(archive);
}

}  // namespace dsms::engine
