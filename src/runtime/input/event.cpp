#include "runtime/input/event.hpp"

#include <algorithm>

namespace dsms::runtime {

void Inbox::add(const Event& event) {
  if (!entries_.empty() && event.kind == Event::Kind::kClock) {
    // A later clock says all that an earlier one did.
    Event& last = entries_.back().event;
    if (last.kind == Event::Kind::kClock && last.source == event.source && last.sequence == event.sequence) {
      last.time = event.time;
      return;
    }
  }
  const auto after = [&](uint64_t sequence) {
    return std::ranges::upper_bound(entries_, sequence, {}, [](const Entry& e) { return e.event.sequence; });
  };
  // A query takes the events of an input that is behind after later ones. What it makes of them must not overtake what
  // it has made of those.
  Entry entry = Entry::of(event);
  for (auto later = after(event.sequence); later != entries_.end(); ++later) {
    if (later->event.source == event.source) entry.event.sequence = later->event.sequence;
  }
  bytes_ += entry.bytes;
  const auto place = after(entry.event.sequence);
  entries_.insert(place, std::move(entry));
}

void Inbox::put_back(const Event& event) { bytes_ += entries_.emplace_front(Entry::of(event)).bytes; }

size_t Inbox::pop() {
  const size_t bytes = entries_.front().bytes;
  bytes_ -= bytes;
  entries_.pop_front();
  return bytes;
}

void Inbox::for_each(const std::function<void(const Event&)>& visit) const {
  for (const Entry& entry : entries_) visit(entry.event);
}

void Inbox::drop_rows(const std::function<bool(const Event&)>& drops) {
  for (Entry& entry : std::exchange(entries_, {})) {
    bytes_ -= entry.bytes;
    if (entry.event.chunk && entry.event.has_rows() && drops(entry.event)) entry.event.chunk = nullptr;
    if (entry.event.chunk || entry.event.kind != Event::Kind::kRows)
      bytes_ += entries_.emplace_back(Entry::of(entry.event)).bytes;
  }
}

}  // namespace dsms::runtime
