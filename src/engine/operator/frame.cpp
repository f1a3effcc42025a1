#include "engine/operator/frame.hpp"

#include <algorithm>

#include "engine/expression/fields.hpp"

namespace dsms::engine {

namespace {

class Numbers final : public Frame {
 public:
  explicit Numbers(Numbering numbering) : numbering_(numbering) {}

  ColumnPtr advance(const FrameInput& input, Touched& /*emptied*/, Failures& /*failures*/) override {
    counters_.resize(input.partition_limit);
    auto numbers = make_column(Storage::kInt64, input.partitions.size());
    for (size_t row = 0; row < input.partitions.size(); ++row) {
      Counter& counter = counters_[input.partitions[row]];
      ++counter.rows;
      if (std::exchange(counter.time, input.times[row]) != input.times[row] || numbering_ == Numbering::kRowNumber) {
        counter.number = numbering_ == Numbering::kRank ? counter.rows : counter.number + 1;
      }
      numbers->set(row, counter.number);
    }
    return numbers;
  }

  void persist(Archive& archive) override { archive(counters_); }

 private:
  struct Counter {
    int64_t rows = 0;
    int64_t number = 0;
    Time time = kBeginning;
  };

  Numbering numbering_;
  Vector<Counter> counters_;
};

// lag by a few rows, of a type with a fixed width: each partition's last values lie side by side, the oldest first.
template <typename T>
class Previous final : public Frame {
 public:
  Previous(size_t argument, size_t depth) : argument_(argument), depth_(depth) {}

  ColumnPtr advance(const FrameInput& input, Touched& /*emptied*/, Failures& /*failures*/) override {
    values_.resize(input.partition_limit * depth_);
    nulls_.resize(values_.size(), 1);
    for (const RowId partition : input.partitions) {
      __builtin_prefetch(&values_[partition * depth_]);
      __builtin_prefetch(&nulls_[partition * depth_]);
    }
    const Column& argument = input.rows.column(argument_);
    auto results = make_column(argument.storage(), input.partitions.size());
    Bool* nulls = results->writable_nulls();
    for (size_t row = 0; row < input.partitions.size(); ++row) {
      const size_t first = input.partitions[row] * depth_;
      results->set(row, shift(&values_[first], argument.values<T>()[row]));
      nulls[row] = shift(&nulls_[first], static_cast<Bool>(argument.is_null(row)));
    }
    return results;
  }

  void persist(Archive& archive) override { archive(values_, nulls_); }

 private:
  // Returns the oldest.
  template <typename Value>
  Value shift(Value* last, Value newest) const {
    for (size_t place = depth_; place-- > 0;) std::swap(last[place], newest);
    return newest;
  }

  size_t argument_;
  size_t depth_;
  Vector<T> values_;
  Vector<Bool> nulls_;
};

// nullptr if the call is not one for Previous.
std::unique_ptr<Frame> make_previous(const OverCall& call, const Fields& fields) {
  constexpr int64_t kDeepest = 8;
  if (call.kind != OverCall::Kind::kLag || call.rows == 0 || call.rows > kDeepest) return nullptr;
  const size_t argument = position_of(fields, call.call.argument->column);
  return visit(fields[argument].type.storage, [&]<typename T>(T) -> std::unique_ptr<Frame> {
    if constexpr (std::is_same_v<T, Bytes>) {
      return nullptr;
    } else {
      return std::make_unique<Previous<T>>(argument, *call.rows);
    }
  });
}

// Keeps the argument's values for as long as they can leave a frame or be read from it.
class Sliding : public Frame {
 public:
  Sliding(const OverCall& call, const Fields& fields)
      : call_(call),
        argument_(call.call.argument ? Positions{position_of(fields, call.call.argument->column)} : Positions{}),
        values_(types_of(fields, argument_)) {}

  bool remembers(RowId partition) const override { return !call_.range || queues_[partition].size != 0; }

  void persist(Archive& archive) override { archive(values_, members_, queues_, in_queue_, by_age_, all_); }

 protected:
  struct Member {
    Time time = 0;
    int64_t partition = 0;
  };
  struct Queue {
    RowLists::List rows;
    int64_t size = 0;
  };

  Selection store(const FrameInput& input) {
    Selection ids = values_.insert(input.rows.project(argument_));
    members_.resize(values_.id_limit());
    in_queue_.grow(values_.id_limit());
    by_age_.grow(values_.id_limit());
    queues_.resize(input.partition_limit);
    for (size_t row = 0; row < ids.size(); ++row) members_[ids[row]] = {input.times[row], input.partitions[row]};
    return ids;
  }

  // Puts a stored value in its frame, and moves the frame's start.
  void enter(RowId id) {
    Queue& queue = queues_[members_[id].partition];
    if (!call_.rows && !call_.range && queue.size > 0) {
      unwanted_.push_back(id);
      return;
    }
    in_queue_.append(queue.rows, id);
    by_age_.append(all_, id);
    ++queue.size;
    if (call_.rows && queue.size - 1 > *call_.rows) leave(queue.rows.first);
    while (call_.range && members_[all_.first].time < members_[id].time - *call_.range) leave(all_.first);
  }

  // Frees the values that have left.
  void settle(Touched& emptied) {
    for (const RowId id : std::exchange(left_, {})) {
      if (!remembers(partition_of(id))) emptied.add(partition_of(id));
      values_.erase(id);
    }
    for (const RowId id : std::exchange(unwanted_, {})) values_.erase(id);
  }

  const OverCall& call() const { return call_; }
  const RowStore& values() const { return values_; }
  const Queue& queue(RowId partition) const { return queues_[partition]; }
  RowId partition_of(RowId id) const { return static_cast<RowId>(members_[id].partition); }
  Time time_of(RowId id) const { return members_[id].time; }
  void collect(RowId partition, Selection& ids) const { in_queue_.collect(queues_[partition].rows, ids); }
  RowIds left() const { return left_; }

 private:
  void leave(RowId id) {
    Queue& queue = queues_[members_[id].partition];
    in_queue_.remove(queue.rows, id);
    by_age_.remove(all_, id);
    --queue.size;
    left_.push_back(id);
  }

  OverCall call_;
  Positions argument_;
  RowStore values_;
  Vector<Member> members_;
  Vector<Queue> queues_;
  RowLists in_queue_;
  RowLists by_age_;
  RowLists::List all_;
  Selection left_;
  Selection unwanted_;  // values that stay in their frame for good, and are not its first
};

// lag and first_value.
class Earliest final : public Sliding {
 public:
  using Sliding::Sliding;

  ColumnPtr advance(const FrameInput& input, Touched& emptied, Failures& /*failures*/) override {
    Selection ids = store(input);
    for (size_t row = 0; row < ids.size(); ++row) {
      enter(ids[row]);
      const Queue& frame = queue(input.partitions[row]);
      const bool too_short = call().kind == OverCall::Kind::kLag && frame.size <= call().rows;
      ids[row] = too_short ? kNoRow : frame.rows.first;
    }
    ColumnPtr result = values().gather(ids).shared_column(0);
    settle(emptied);
    return result;
  }
};

void append_results(Accumulator& accumulator, RowIds partitions, Column& results, Failures& failures) {
  const size_t known = failures.size();
  const ColumnPtr more = accumulator.result(partitions, failures);
  for (size_t i = known; i < failures.size(); ++i) failures[i].row += results.size();
  results.append(*more, partitions.size());
}

// An aggregate from the partition's first row on. No value ever leaves, so none is kept. Rows go in waves, as below.
class Cumulative final : public Frame {
 public:
  Cumulative(const OverCall& call, const Fields& fields)
      : call_(call), accumulator_(make_accumulator(call.call, false)) {
    if (call.call.argument) argument_ = position_of(fields, call.call.argument->column);
  }

  ColumnPtr advance(const FrameInput& input, Touched& /*emptied*/, Failures& failures) override {
    accumulator_->grow(input.partition_limit);
    auto results = make_column(call_.call.function->result_type().storage, 0);
    const auto finish_wave = [&](size_t end) {
      const RowIds partitions = input.partitions.first(end).subspan(results->size());
      const Batch rows = input.rows.slice(results->size(), partitions.size());
      accumulator_->add(partitions, argument_ ? &rows.column(*argument_) : nullptr, nullptr);
      append_results(*accumulator_, partitions, *results, failures);
      read_.take();
    };
    for (size_t first = 0, end = 1; first < input.partitions.size(); first = end++) {
      while (call_.peers && end < input.partitions.size() && input.times[end] == input.times[first]) ++end;
      const RowIds peers = input.partitions.subspan(first, end - first);
      if (std::ranges::any_of(peers, [&](RowId partition) { return read_.contains(partition); })) finish_wave(first);
      for (const RowId partition : peers) read_.add(partition);
    }
    finish_wave(input.partitions.size());
    return results;
  }

  void persist(Archive& archive) override { accumulator_->persist(archive); }

 private:
  OverCall call_;
  std::optional<size_t> argument_;
  std::unique_ptr<Accumulator> accumulator_;
  Touched read_;  // the partitions of the wave
};

// An accumulator takes many rows at a time, so the rows go in waves in which no frame is read and then changed.
class Aggregated final : public Sliding {
 public:
  Aggregated(const OverCall& call, const Fields& fields)
      : Sliding(call, fields), accumulator_(make_accumulator(call.call, true)) {}

  ColumnPtr advance(const FrameInput& input, Touched& emptied, Failures& failures) override {
    accumulator_->grow(input.partition_limit);
    const Selection ids = store(input);
    auto results = make_column(call().call.function->result_type().storage, 0);
    size_t wave = 0;       // its first row
    size_t retracted = 0;  // of the values that have left
    const auto finish_wave = [&](size_t end, size_t leaving) {
      accumulate(RowIds(ids).subspan(wave, end - wave), 1);
      accumulate(left().subspan(retracted, leaving - retracted), -1);
      retracted = leaving;
      append_results(*accumulator_, input.partitions.subspan(wave, end - wave), *results, failures);
      read_.take();
      wave = end;
    };
    for (size_t first = 0, end = 0; first < ids.size(); first = end) {
      const size_t leaving = left().size();
      do {
        enter(ids[end++]);
      } while (call().peers && end < ids.size() && input.times[end] == input.times[first]);
      if (is_read(RowIds(ids).subspan(first, end - first)) || is_read(left().subspan(leaving)))
        finish_wave(first, leaving);
      for (size_t row = first; row < end; ++row) read_.add(input.partitions[row]);
    }
    finish_wave(ids.size(), left().size());
    settle(emptied);
    return results;
  }

  void persist(Archive& archive) override {
    Sliding::persist(archive);
    accumulator_->persist(archive);
  }

 private:
  bool is_read(RowIds ids) const {
    return std::ranges::any_of(ids, [&](RowId id) { return read_.contains(partition_of(id)); });
  }

  void accumulate(RowIds ids, Weight sign) {
    if (ids.empty()) return;
    Selection partitions(ids.size());
    std::ranges::transform(ids, partitions.begin(), [&](RowId id) { return partition_of(id); });
    const Batch rows = sign < 0 ? values().gather(ids).negated() : values().gather(ids);
    accumulator_->add(partitions, rows.width() > 0 ? &rows.column(0) : nullptr, rows.weights());
  }

  std::unique_ptr<Accumulator> accumulator_;
  Touched read_;  // the partitions of the wave
};

// One call of the host for each partition that has new rows, on those and the ones that it has kept.
class Hosted final : public Sliding {
 public:
  using Sliding::Sliding;

  ColumnPtr advance(const FrameInput& input, Touched& emptied, Failures& failures) override {
    const Selection ids = store(input);
    Selection by_partition = row_range(0, ids.size());
    std::ranges::stable_sort(by_partition, {}, [&](RowId row) { return input.partitions[row]; });
    Selection members;
    Selection ends;
    Vector<Place> places(ids.size());
    for (const RowId row : by_partition) {
      if (members.empty() || partition_of(members.back()) != input.partitions[row]) {
        collect(input.partitions[row], members);
        ends.push_back(0);
      }
      places[row] = {ends.size() - 1, members.size()};
      members.push_back(ids[row]);
      ends.back() = static_cast<RowId>(members.size());
    }
    ColumnPtr results = results_at(places, {with_times(members), ends}, failures);
    for (const RowId id : ids) enter(id);
    settle(emptied);
    return results;
  }

 private:
  struct Place {
    size_t call = 0;
    size_t row = 0;  // among those of all calls
  };

  Batch with_times(RowIds ids) const {
    auto times = make_column(Storage::kInt64, ids.size());
    for (size_t row = 0; row < ids.size(); ++row) times->set(row, time_of(ids[row]));
    Batch rows = values().gather(ids);
    rows.add(times);
    return rows;
  }

  ColumnPtr results_at(std::span<const Place> places, const Portions& input, Failures& failures) const {
    Failures failed_calls;
    const Portions output = call().procedure->run({&input, 1}, input.ends.size(), failed_calls);
    Vector<const Failure*> failure_of(input.ends.size());
    for (const Failure& failure : failed_calls) failure_of[failure.row] = &failure;
    Selection results;
    for (const auto [call, row] : places) {
      const Failure* failure = failure_of[call];
      if (failure != nullptr) failures.emplace_back(*failure).row = static_cast<RowId>(results.size());
      results.push_back(failure != nullptr ? kNoRow : output.begin(call) + row - input.begin(call));
    }
    return output.values_at(results);
  }
};

}  // namespace

std::unique_ptr<Frame> make_frame(const OverCall& call, const Fields& fields) {
  if (call.kind == OverCall::Kind::kNumber) return std::make_unique<Numbers>(call.numbering);
  if (call.kind == OverCall::Kind::kHosted) return std::make_unique<Hosted>(call, fields);
  if (call.kind == OverCall::Kind::kAggregate && !call.rows && !call.range)
    return std::make_unique<Cumulative>(call, fields);
  if (call.kind == OverCall::Kind::kAggregate) return std::make_unique<Aggregated>(call, fields);
  if (auto previous = make_previous(call, fields)) return previous;
  return std::make_unique<Earliest>(call, fields);
}

}  // namespace dsms::engine
