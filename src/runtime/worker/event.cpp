#include "runtime/worker/event.hpp"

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
  const size_t bytes = sizeof(Entry) + (event.chunk ? event.chunk->rows.bytes() : 0);
  const auto place =
      std::ranges::upper_bound(entries_, event.sequence, {}, [](const Entry& e) { return e.event.sequence; });
  entries_.insert(place, {event, bytes});
  bytes_ += bytes;
}

void Inbox::pop() {
  bytes_ -= entries_.front().bytes;
  entries_.pop_front();
}

void Inbox::for_each(const std::function<void(const Event&)>& visit) const {
  for (const Entry& entry : entries_) visit(entry.event);
}

void Inbox::erase_if(const std::function<bool(const Event&)>& unwanted) {
  std::erase_if(entries_, [&](const Entry& entry) {
    const bool erased = unwanted(entry.event);
    if (erased) bytes_ -= entry.bytes;
    return erased;
  });
}

}  // namespace dsms::runtime
