#include "engine/approximate/sampled_window.hpp"

#include "engine/approximate/sample.hpp"

namespace dsms::engine {

namespace {
constexpr int32_t kLargestWindowScale = 1 << 30;
}  // namespace

Time SampledWindow::wake() const {
  return std::min(inside_ < panes_.size() ? panes_[inside_].enters : kNever,
                  inside_ > 0 ? panes_.front().leaves : kNever);
}

void SampledWindow::open() {
  for (; inside_ > 0 && panes_.front().leaves <= now(); panes_.pop_front(), --inside_) {
    panes_.front().rows.drain([this](const Batch& rows) { emit(rows.negated()); });
    offered_ -= panes_.front().offered;
    held_ -= panes_.front().held;
  }
  while (scale_ > 1 && offered_ / (scale_ / 2) < capacity_.entries() / 4 * 3) scale_ /= 2;
}

void SampledWindow::push(size_t /*port*/, const Batch& batch) {
  const Time leaves = bounds_.leaves(now());
  const Time enters = bounds_.slides() ? bounds_.enters(now()) : kBeginning;
  if (leaves <= enters) return;
  if (panes_.empty() || panes_.back().enters != enters || panes_.back().leaves != leaves) {
    panes_.push_back({now(), enters, leaves});
    if (panes_.back().is_inside()) ++inside_;
  }
  panes_.back().offered += batch.size();
  offered_ += batch.size();
  const int64_t dropped = keep(panes_.back(), batch);
  if (scale_ > 1) throttle_->report(Throttle::Loss::kWindowSampled, now(), now() + context().tick, dropped);
  if (!capacity_.is_passed(held_, throttle_->memory_pressure())) return;
  while (held_ > capacity_.entries() && scale_ < kLargestWindowScale) halve();
}

void SampledWindow::flush() {
  if (bounds_.enters(now()) == now()) capacity_.settle();
  for (; inside_ < panes_.size() && panes_[inside_].enters <= now(); ++inside_) {
    panes_[inside_].enters = kBeginning;
    panes_[inside_].rows.scan(emitter());
  }
}

int64_t SampledWindow::keep(Pane& pane, const Batch& rows) {
  Batch kept = rows;
  if (scale_ > 1) {
    const auto* draws = rows.column(draw_column_).values<int64_t>();
    const int64_t highest = highest_draw(scale_);
    const Batch chosen = rows.select(rows_where(rows.size(), [&](size_t row) { return draws[row] <= highest; }));
    auto scales = make_column(Storage::kInt32, chosen.size());
    const auto* before = chosen.column(scale_column_).values<int32_t>();
    for (size_t row = 0; row < chosen.size(); ++row) scales->set(row, std::max(before[row], scale_));
    Positions positions = all_positions(chosen.width());
    positions[scale_column_] = chosen.width();
    kept = chosen;
    kept.add(std::move(scales));
    kept = kept.project(positions);
  }
  if (!kept.empty()) pane.rows.copy(kept);
  pane.held += kept.size();
  held_ += kept.size();
  if (pane.is_inside()) emit(kept);
  return static_cast<int64_t>(rows.size() - kept.size());
}

void SampledWindow::halve() {
  scale_ *= 2;
  held_ = 0;
  int64_t dropped = 0;
  for (Pane& pane : panes_) {
    pane.held = 0;
    std::exchange(pane.rows, {}).drain([&](const Batch& rows) {
      if (pane.is_inside()) emit(rows.negated());
      dropped += keep(pane, rows);
    });
  }
  throttle_->report(Throttle::Loss::kWindowSampled, panes_.front().first, now() + context().tick, dropped);
}

}  // namespace dsms::engine
