#include "runtime/worker/launcher.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "runtime/shared/board.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/heapam.h>
#include <access/htup_details.h>
#include <access/tableam.h>
#include <access/xact.h>
#include <catalog/pg_database.h>
#include <miscadmin.h>
#include <storage/lmgr.h>
#include <storage/proc.h>
#include <storage/procarray.h>
#include <tcop/tcopprot.h>
#include <utils/snapmgr.h>
#include <utils/timestamp.h>
}

namespace dsms::runtime {

namespace {

using engine::kSecond;
using engine::Time;

constexpr engine::Duration kExitPatience = 30 * kSecond;

class Launcher {
 public:
  void run() {
    LockedControl()->launcher = MyLatch;
    LockedControl()->look_for_databases = true;
    for (;;) {
      pg::absorb_signals();
      // Workers are started for the unknown databases, and those that find no streams exit at once.
      if (std::exchange(LockedControl()->look_for_databases, false)) list_databases();
      while (!unvisited_.empty() && LockedControl()->want(*unvisited_.begin())) unvisited_.erase(unvisited_.begin());
      Time wake = engine::kNever;
      for (const Oid database : databases_to_tend()) wake = std::min(wake, tend(database));
      // Slots may have come free for databases that found none.
      if (!unvisited_.empty()) wake = std::min(wake, GetCurrentTimestamp() + kSecond / 10);
      pg::sleep_until(wake);
    }
  }

 private:
  struct Worker {
    BackgroundWorkerHandle* handle = nullptr;
    Time not_before = engine::kBeginning;
    Time starved_until = engine::kBeginning;  // until then, more tries count as one failure
    bool is_reported = false;
  };

  void list_databases() {
    std::set<Oid> all;
    pg::call([&] {
      StartTransactionCommand();
      Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
      TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);
      while (HeapTuple tuple = heap_getnext(scan, ForwardScanDirection)) {
        auto* database = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple));
        if (database_is_invalid_form(database)) continue;
        all.insert(database->oid);
        if (database->datallowconn && !known_.contains(database->oid)) unvisited_.insert(database->oid);
      }
      table_endscan(scan);
      table_close(catalog, AccessShareLock);
      CommitTransactionCommand();
    });
    known_ = std::move(all);
  }

  std::set<Oid> databases_to_tend() const {
    std::set<Oid> databases;
    for (const auto& [database, worker] : workers_) databases.insert(database);
    const LockedControl locked;
    for (const WorkerSlot& slot : locked->slots()) {
      if (slot.wanted) databases.insert(slot.database);
    }
    return databases;
  }

  // Returns when to look again.
  Time tend(Oid database) {
    Worker& worker = workers_[database];
    if (worker.handle != nullptr && pg::is_running(worker.handle)) return engine::kNever;
    WorkerSlot slot{};
    if (const LockedControl locked; const WorkerSlot* found = locked->find(database)) slot = *found;
    if (worker.handle != nullptr) {
      pfree(std::exchange(worker.handle, nullptr));
      const engine::Duration pause = slot.failures == 0 ? kSecond / 10 : kSecond / 2 << std::min(slot.failures, 6);
      worker.not_before = GetCurrentTimestamp() + pause;
    }
    if (!slot.wanted) {
      workers_.erase(database);
      return engine::kNever;
    }
    if (worker.not_before > GetCurrentTimestamp()) return worker.not_before;
    // One that an earlier launcher started sends no word when it exits.
    if (slot.pid != 0) return GetCurrentTimestamp() + kSecond;
    return start(database, worker);
  }

  Time start(Oid database, Worker& worker) {
    list_databases();
    if (!known_.contains(database)) {
      board::erase_database(database);
      *LockedControl()->find(database) = {};
      workers_.erase(database);
      return engine::kNever;
    }
    const Time wake = launch(database, worker);
    if (worker.handle == nullptr && LockedControl()->find(database)->failures >= kMostFailures &&
        !std::exchange(worker.is_reported, true)) {
      pg::report(
          WARNING,
          pg::Error(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                    fmt::format("no background worker is free for the continuous queries of database {}", database))
              .hint("Raise max_worker_processes."));
    }
    return wake;
  }

  static Time launch(Oid database, Worker& worker) {
    const LockedControl locked;
    WorkerSlot* slot = locked->find(database);
    worker.handle = pg::start_background_worker("query worker", "dsms_worker_main", ObjectIdGetDatum(database));
    if (worker.handle != nullptr) {
      if (std::exchange(slot->starved, false)) slot->failures = 0;
      worker.is_reported = false;
      return engine::kNever;
    }
    // The exit of another worker brings the next try sooner.
    slot->starved = true;
    if (const Time now = GetCurrentTimestamp(); now >= worker.starved_until) {
      ++slot->failures;
      worker.starved_until = now + kSecond;
    }
    return worker.starved_until;
  }

  std::map<Oid, Worker> workers_;
  std::set<Oid> known_;
  std::set<Oid> unvisited_;
};

}  // namespace

void register_launcher() {
  BackgroundWorker launcher = pg::describe_background_worker("launcher", "dsms_launcher_main");
  launcher.bgw_restart_time = 1;
  pg::call(RegisterBackgroundWorker, &launcher);
}

void vacate_database(Oid database, bool is_copied) {
  // The statement takes the same lock, which keeps a new worker from connecting.
  pg::call(LockSharedObject, DatabaseRelationId, database, 0, is_copied ? ShareLock : AccessExclusiveLock);
  pid_t pid = 0;
  if (const LockedControl locked; const WorkerSlot* slot = locked->find(database)) pid = slot->pid;
  if (pid == 0) return;
  stop_worker(database);
  // WITH (FORCE) is refused where it finds a process that the user may not end.
  const Time deadline = pg::now() + kExitPatience;
  for (const PGPROC* worker = nullptr; (worker = pg::call(BackendPidGetProc, pid)) != nullptr;) {
    if (worker->databaseId != database || pg::now() > deadline) return;
    pg::check_for_interrupts();
    pg_usleep(2 * engine::kMillisecond);
  }
}

bool lacks_worker() {
  const LockedControl locked;
  const WorkerSlot* slot = locked->find(MyDatabaseId);
  return slot != nullptr && slot->failures >= kMostFailures;
}

void look_for_new_databases() {
  const LockedControl locked;
  locked->look_for_databases = true;
  if (locked->launcher != nullptr) SetLatch(locked->launcher);
}

extern "C" PGDLLEXPORT void dsms_launcher_main(Datum /*argument*/) {
  pg::entry([] {
    pg::handle_signals(die);
    pg::call(BackgroundWorkerInitializeConnection, nullptr, nullptr, 0);
    Launcher().run();
  });
}

}  // namespace dsms::runtime
