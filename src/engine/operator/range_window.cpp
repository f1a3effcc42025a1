#include "engine/operator/range_window.hpp"

#include <algorithm>

#include "engine/state/row_log.hpp"

namespace dsms::engine {

Time RangeWindow::wake() const {
  return std::min(waiting_.empty() ? kNever : waiting_.front().stay.enters,
                  inside_.empty() ? kNever : inside_.front().stay.leaves);
}

// Old rows leave before new ones come, so that a join never pairs the two.
void RangeWindow::open() {
  for (; !inside_.empty() && inside_.front().stay.leaves <= now(); inside_.pop_front()) {
    inside_.front().rows.drain([this](const Batch& rows) { emit(rows.negated()); });
  }
}

void RangeWindow::push(size_t /*port*/, const Batch& batch) {
  if (now() > pane_end_) {
    pane_end_ = bounds_.pane_end(now());
    stay_ = {bounds_.enters(now()), bounds_.leaves(now())};
  }
  if (stay_.leaves <= stay_.enters) return;
  if (!bounds_.slides() && stay_.leaves == kNever) {
    emit(batch);
    return;
  }
  Panes& panes = bounds_.slides() ? waiting_ : inside_;
  if (panes.empty() || panes.back().stay != stay_) panes.push_back({stay_, {}});
  if (bounds_.slides() || !RowLog::shares(batch)) {
    panes.back().rows.copy(batch);
    if (!bounds_.slides()) emit(batch);
    return;
  }
  // The packed form is emitted too, so that a join can share it.
  Batch rows = batch;
  rows.pack();
  panes.back().rows.share(rows.packed());
  emit(rows);
}

void RangeWindow::flush() {
  for (; !waiting_.empty() && waiting_.front().stay.enters <= now(); waiting_.pop_front()) {
    Pane& pane = waiting_.front();
    pane.rows.scan(emitter());
    if (pane.stay.leaves != kNever) inside_.push_back(std::move(pane));
  }
}

}  // namespace dsms::engine
