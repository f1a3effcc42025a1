#include "engine/operator/to_stream.hpp"

#include <algorithm>

namespace dsms::engine {

namespace {
constexpr int64_t kMostUnchangedEvaluations = 100000;
}  // namespace

Evaluated::Evaluated(Context& context, const std::vector<WindowSpec>& slides) : Operator(context) {
  for (const WindowSpec& spec : slides) slides_.emplace_back(spec, context.tick);
  if (slides_.empty()) slides_.emplace_back(WindowSpec{}, context.tick);
}

Time Evaluated::next_slide(Time instant) const {
  Time next = kNever;
  for (const WindowBounds& bounds : slides_) next = std::min(next, bounds.enters(instant));
  return next;
}

Duration Evaluated::period() const { return std::ranges::min(slides_, {}, &WindowBounds::period).period(); }

Lifetime Evaluated::lifetime() const {
  const Lifetime streams = Operator::lifetime();
  return {streams.first, next_slide(streams.last)};
}

Time Evaluated::evaluation_from(Time instant) const {
  const Lifetime life = lifetime();
  const Time next = next_slide(std::max(instant, life.first));
  return next > life.last ? kNever : next;
}

void Evaluated::emit_stamped(const Batch& batch) {
  Batch stamped = batch;
  stamped.add(instant_column(batch.size()));
  emit(stamped);
}

void Evaluated::emit_copies(const Batch& batch) {
  expand(batch, [this](const Batch& rows) { emit_stamped(rows); });
}

DifferenceStream::DifferenceStream(Context& context, const std::vector<WindowSpec>& slides, const Types& types,
                                   bool deletions)
    : ChangeCollector(context, slides, types), deletions_(deletions) {
  if (std::ranges::any_of(types, &Type::is_loosely_equal)) equal_rows_.emplace(types, Sameness::kSql);
}

void DifferenceStream::flush() {
  if (wake() != now()) return;
  Batch rows = deletions_ ? changes().take().negated() : changes().take();
  if (equal_rows_) {
    // The wanted rows go in first, so that one of them stands for its equals.
    for (const bool wanted : {true, false}) {
      equal_rows_->add(
          rows.select(rows_where(rows.size(), [&](size_t row) { return (rows.weight(row) > 0) == wanted; })));
    }
    rows = equal_rows_->take();
  }
  emit_copies(rows);
}

Time SnapshotStream::wake() const {
  const Time repeat = contents_.empty() ? kNever : evaluation_from(std::max(now(), skipped_until_));
  return std::min(ChangeCollector::wake(), repeat);
}

Time SnapshotStream::look_ahead() {
  const Time change = inputs_look_ahead();
  const Time from = wake();
  const Time until = std::min(change, lifetime().last);
  if (from < until && changes().empty() && (until - from) / period() > kMostUnchangedEvaluations) {
    skipped_until_ = evaluation_from(until);
    context().host.skip(from, skipped_until_);
  }
  return std::min(change, wake());
}

void SnapshotStream::flush() {
  if (wake() != now()) return;
  if (!changes().empty()) {
    contents_.absorb(changes());
    unchanged_.reset();
  }
  if (unchanged_) return emit_stamped(*unchanged_);
  size_t batches = 0;
  contents_.scan([&](const Batch& distinct) {
    expand(distinct, [&](const Batch& rows) {
      unchanged_ = ++batches == 1 ? std::optional(rows) : std::nullopt;
      emit_stamped(rows);
    });
  });
}

void SnapshotStream::persist(Archive& archive) {
  ChangeCollector::persist(archive);
  archive(contents_, skipped_until_);
}

void DeferredStream::open() {
  due_ = next_slide(now()) == now();
  if (due_) waiting_.drain([this](const Batch& rows) { emit_stamped(rows); });
}

void DeferredStream::push(size_t /*port*/, const Batch& batch) {
  if (due_) {
    emit_stamped(batch);
  } else {
    waiting_.copy(batch);
  }
}

}  // namespace dsms::engine
