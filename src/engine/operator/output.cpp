#include "engine/operator/output.hpp"

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

Batch after(ColumnPtr instant, const Batch& rows) {
  Batch stamped = rows.project({});
  stamped.add(std::move(instant));
  stamped.add(rows);
  return stamped;
}

}  // namespace

void StreamOutput::push(size_t /*port*/, const Batch& batch) {
  if (context().phase == Phase::kClosing) {
    rows_.share(batch);
  } else {
    rows_.hold(batch);
  }
}

void StreamOutput::flush() {
  rows_.drain([this](const Batch& rows) { emit(after(instant_column(rows.size()), rows)); });
}

void RelationOutput::flush() {
  if (wake() != now() && lifetime().first < now()) return;
  const Batch rows = changes().take();
  in_batches(rows.size(),
             [&](size_t first, size_t count) { emit(after(instant_column(count), rows.slice(first, count))); });
}

}  // namespace dsms::engine
