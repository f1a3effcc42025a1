// The process of a query worker: its start and its end.
#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "runtime/crew/process.hpp"
#include "runtime/crew/watchdog.hpp"
#include "runtime/worker/worker.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/ipc.h>
}

namespace dsms::runtime {

namespace {

bool has_failed = true;

void leave_slot(int /*code*/, Datum database) {
  LWLockReleaseAll();
  const LockedControl locked;
  WorkerSlot& slot = *locked->find(DatumGetObjectId(database));
  slot.pid = 0;
  slot.latch = nullptr;
  slot.reading_since = 0;
  slot.memory_bytes = slot.largest_query_bytes = 0;
  slot.failures = has_failed && !watchdog::is_asked_to_exit() ? slot.failures + 1 : 0;
}

bool take_slot(Oid database) {
  const LockedControl locked;
  WorkerSlot* slot = locked->find(database);
  if (slot == nullptr || slot->pid != 0) return false;
  slot->pid = MyProcPid;
  before_shmem_exit(leave_slot, ObjectIdGetDatum(database));
  return true;
}

// With no streams there is nothing to wait for. Returns false if news came meanwhile.
bool retire() {
  bool retires = false;
  {
    const LockedControl locked;
    WorkerSlot& slot = *locked->find(MyDatabaseId);
    retires = !slot.has_news;
    if (retires) slot.served = slot.requested;
    slot.wanted = !retires;
  }
  announce_progress();
  return retires;
}

void serve() {
  // Never destroyed: at exit, PostgreSQL has already taken apart what the destructors would touch.
  auto* worker = new Worker;
  for (;;) {
    pg::absorb_signals();
    if (watchdog::is_asked_to_exit()) return worker->shut_down();
    std::optional<engine::Time> wake;
    watchdog::watch_epoch([&] { wake = worker->run_epoch(); });
    LockedControl()->find(MyDatabaseId)->failures = 0;
    if (!wake && retire()) return;
    if (!wake) delete std::exchange(worker, new Worker);
    // Waits for locks inside the epoch may have taken the latch's signal.
    if (wake && !Worker::has_news() && !watchdog::is_asked_to_exit()) pg::sleep_until(*wake);
  }
}

}  // namespace

extern "C" PGDLLEXPORT void dsms_worker_main(Datum database) {
  pg::entry([&] {
    if (!take_slot(DatumGetObjectId(database))) return;
    watchdog::handle_signals();
    connect_worker(DatumGetObjectId(database));
    LockedControl()->find(MyDatabaseId)->latch = MyLatch;
    Worker::watch_roles();
    serve();
    has_failed = false;
  });
}

}  // namespace dsms::runtime
