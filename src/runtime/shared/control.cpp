#include "runtime/shared/control.hpp"

#include <algorithm>
#include <csignal>

#include "pg/guard.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/ipc.h>
#include <storage/shmem.h>
#include <utils/timestamp.h>
#include <utils/wait_event.h>
}

namespace dsms::runtime {

namespace {

constexpr const char* kName = "stream_dsms";
constexpr long kPollMilliseconds = 50;

Control* control = nullptr;
bool runs_queries = false;
shmem_request_hook_type next_request_hook = nullptr;
shmem_startup_hook_type next_startup_hook = nullptr;

// A database can wait in a slot for a background worker to come free.
size_t slot_count() { return max_worker_processes + 64; }
size_t shared_bytes() { return sizeof(Control) + slot_count() * sizeof(WorkerSlot); }

void on_request() {
  if (next_request_hook != nullptr) next_request_hook();
  RequestAddinShmemSpace(shared_bytes());
  RequestNamedLWLockTranche(kName, 1);
}

void on_startup() {
  if (next_startup_hook != nullptr) next_startup_hook();
  bool found = false;
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  control = static_cast<Control*>(ShmemInitStruct(kName, shared_bytes(), &found));
  if (!found) {
    memset(control, 0, shared_bytes());
    control->lock = &GetNamedLWLockTranche(kName)->lock;
    control->slot_count = slot_count();
    ConditionVariableInit(&control->progress);
  }
  LWLockRelease(AddinShmemInitLock);
}

void check_worker_can_run() {
  WorkerSlot slot{};
  slot.starved = true;
  slot.failures = kMostFailures;
  if (const LockedControl locked; const WorkerSlot* found = locked->want(MyDatabaseId)) slot = *found;
  if (slot.starved && slot.failures >= kMostFailures) {
    throw pg::Error(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "no background worker is free to run continuous queries")
        .hint("Raise max_worker_processes, and restart the server.");
  }
  if (slot.failures >= kMostFailures) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "the worker for continuous queries keeps failing")
        .hint("The server's log has the cause.");
  }
}

void wait_until(const std::function<bool()>& done) {
  pg::call(ConditionVariablePrepareToSleep, &control->progress);
  while (!done()) pg::call(ConditionVariableTimedSleep, &control->progress, kPollMilliseconds, PG_WAIT_EXTENSION);
  ConditionVariableCancelSleep();
}

}  // namespace

WorkerSlot* Control::find(Oid database) {
  const auto found = std::ranges::find(slots(), database, &WorkerSlot::database);
  return found == slots().end() ? nullptr : &*found;
}

WorkerSlot* Control::want(Oid database) {
  WorkerSlot* slot = find(database);
  if (slot == nullptr) slot = find(InvalidOid);
  if (slot == nullptr) {
    const auto idle = std::ranges::find_if(slots(), [](const WorkerSlot& s) { return !s.wanted && s.pid == 0; });
    if (idle == slots().end()) return nullptr;
    *(slot = &*idle) = {};
  }
  slot->database = database;
  if (!std::exchange(slot->wanted, true) && launcher != nullptr) SetLatch(launcher);
  return slot;
}

LockedControl::LockedControl() { LWLockAcquire(control->lock, LW_EXCLUSIVE); }
LockedControl::~LockedControl() { LWLockRelease(control->lock); }
Control* LockedControl::operator->() const { return control; }

void request_shared_memory() {
  next_request_hook = std::exchange(shmem_request_hook, on_request);
  next_startup_hook = std::exchange(shmem_startup_hook, on_startup);
}

uint64_t next_stamp() {
  const auto now = static_cast<uint64_t>(GetCurrentTimestamp());
  const LockedControl locked;
  return locked->last_stamp = std::max(locked->last_stamp + 1, now);
}

void wake_worker(bool for_replay) {
  Latch* latch = nullptr;
  if (const LockedControl locked; WorkerSlot* slot = locked->want(MyDatabaseId)) {
    slot->has_news = true;
    slot->has_replay |= for_replay;
    latch = slot->latch;
  }
  if (latch != nullptr) SetLatch(latch);
}

void wake_worker_for_rows() {
  if (const LockedControl locked; const WorkerSlot* slot = locked->find(MyDatabaseId)) {
    if (slot->pid != 0 && slot->is_polling) return;
  }
  wake_worker();
}

void stop_worker(Oid database) {
  const LockedControl locked;
  const WorkerSlot* slot = locked->find(database);
  if (slot != nullptr && slot->pid != 0) kill(slot->pid, SIGTERM);
}

void announce_progress() { ConditionVariableBroadcast(&control->progress); }

void wait_for_worker(const std::function<bool()>& done) {
  wait_until([&] {
    if (done()) return true;
    check_worker_can_run();
    return false;
  });
}

void wait_for_stage(Stage stage, std::optional<int> patience) {
  const auto index = static_cast<size_t>(stage);
  const uint64_t ticket = next_stamp();
  const auto served = [&] {
    {
      const LockedControl locked;
      WorkerSlot* slot = locked->find(MyDatabaseId);
      if (slot != nullptr && slot->served[index] >= ticket) return true;
      slot = locked->want(MyDatabaseId);
      if (slot == nullptr || slot->requested[index] >= ticket) return false;
      slot->requested[index] = ticket;
    }
    wake_worker();
    return false;
  };
  if (!patience) return wait_for_worker(served);
  const TimestampTz start = GetCurrentTimestamp();
  wait_until([&] { return served() || TimestampDifferenceExceeds(start, GetCurrentTimestamp(), *patience); });
}

void yield_to_worker() {
  constexpr int kBehindMilliseconds = 1000;
  const TimestampTz start = GetCurrentTimestamp();
  const auto may_go_on = [&] {
    const LockedControl locked;
    const WorkerSlot* slot = locked->find(MyDatabaseId);
    return slot == nullptr || slot->pid == MyProcPid || slot->reading_since == 0 ||
           !TimestampDifferenceExceeds(slot->reading_since, start, kBehindMilliseconds) ||
           TimestampDifferenceExceeds(start, GetCurrentTimestamp(), kBehindMilliseconds);
  };
  if (!may_go_on()) wait_until(may_go_on);
}

void become_query_worker() { runs_queries = true; }

bool is_query_worker() { return runs_queries; }

}  // namespace dsms::runtime
