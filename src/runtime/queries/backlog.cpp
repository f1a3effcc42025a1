#include "runtime/queries/backlog.hpp"

#include "runtime/settings.hpp"

namespace dsms::runtime {

bool Backlog::is_over_limit() const { return waiting_.bytes() + taken_bytes_ > max_backlog(); }

bool Backlog::is_half_full() const { return taken_bytes_ > max_backlog() / 2; }

Event Backlog::take() {
  Event event = waiting_.front();
  const size_t bytes = waiting_.pop();
  // Packets come too fast to be kept.
  if (event.has_packets()) give_up_going_back();
  if (!can_go_back_) return event;
  const auto is_same_clock = [&](const Event& other) {
    return other.kind == Event::Kind::kClock && other.source == event.source;
  };
  if (is_same_clock(event) && !taken_.empty() && is_same_clock(taken_.back())) {
    taken_.back() = event;
  } else {
    taken_.push_back(event);
    taken_bytes_ += bytes;
  }
  return event;
}

void Backlog::forget_taken() {
  taken_.clear();
  taken_bytes_ = 0;
  can_go_back_ = true;
}

void Backlog::go_back() {
  for (; !taken_.empty(); taken_.pop_back()) waiting_.put_back(taken_.back());
  forget_taken();
}

void Backlog::give_up_going_back() {
  forget_taken();
  can_go_back_ = false;
}

std::optional<Gap> Backlog::drop_rows() {
  Gap lost{engine::kNever, engine::kBeginning, "the query's backlog passed dsms.max_backlog", 0};
  waiting_.drop_rows([&](const Event& event) {
    if (event.rows_are == Event::Rows::kChanges) return false;
    const Gap gap = gap_of(*event.chunk, "");
    lost.from = std::min(lost.from, gap.from);
    lost.to = std::max(lost.to, gap.to);
    lost.rows_lost = lost.rows_lost.value_or(0) + gap.rows_lost.value_or(0);
    return true;
  });
  return lost.from != engine::kNever ? std::optional(lost) : std::nullopt;
}

}  // namespace dsms::runtime
