#include "runtime/queries/memory_budget.hpp"

#include "runtime/settings.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::runtime {

namespace {

// Returns whether it is for this worker to fail a query. If it is for another, that one is woken.
bool must_make_room(size_t held, size_t largest) {
  const LockedControl locked;
  WorkerSlot* own = locked->find(MyDatabaseId);
  own->memory_bytes = held;
  own->largest_query_bytes = largest;
  size_t total = 0;
  WorkerSlot* culprit = own;
  for (WorkerSlot& slot : locked->slots()) {
    total += slot.memory_bytes;
    if (slot.largest_query_bytes > culprit->largest_query_bytes) culprit = &slot;
  }
  if (total <= max_memory()) return false;
  if (culprit != own && culprit->latch != nullptr) {
    culprit->has_news = true;
    SetLatch(culprit->latch);
  }
  return culprit == own;
}

}  // namespace

void enforce_memory_budget(Scheduler::Queries& queries) {
  for (;;) {
    size_t held = 0;
    Query* largest = nullptr;
    for (auto& [id, query] : queries) {
      held += query.memory_bytes();
      if (!query.has_failed() && (largest == nullptr || query.memory_bytes() > largest->memory_bytes()))
        largest = &query;
    }
    if (!must_make_room(held, largest != nullptr ? largest->memory_bytes() : 0) || largest == nullptr) return;
    largest->fail(memory_error("dsms.max_memory"));
  }
}

}  // namespace dsms::runtime
