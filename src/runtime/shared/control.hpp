// The fixed part of shared memory: a slot for each database's worker, through which backends wake it and wait for it.
#pragma once

#include <array>
#include <span>

#include "pg/postgres.hpp"
#include "runtime/shared/log_notes.hpp"

extern "C" {
#include <storage/condition_variable.h>
#include <storage/latch.h>
#include <storage/lwlock.h>
#include <utils/dsa.h>
}

namespace dsms::runtime {

// How far the worker must get with all that was committed before a request.
enum class Stage : uint8_t {
  kSealed,   // it has been read, and the status is published
  kWritten,  // its results are in their tables
  kSynced,   // and wall-clock streams have left the current instant
};
constexpr size_t kStages = 3;
using Tickets = std::array<uint64_t, kStages>;

// After so many in a row, users are told.
constexpr int kMostFailures = 3;

struct WorkerSlot {
  Oid database;
  bool wanted;            // the launcher keeps a worker running
  bool has_news;          // something came after the worker last looked
  bool has_replay;        // one has been posted on the board since then
  bool is_polling;        // the worker will look at the log again soon, so new rows need not wake it
  bool starved;           // the last try to start it found no free background worker slot
  int failures;           // workers in a row that ended with an error
  int log_segment;        // the one that writers use
  int64_t reading_since;  // when the worker took up the input that it is still handing out, or 0
  size_t memory_bytes;    // of its queries
  size_t largest_query_bytes;
  uint64_t first_unread_note;  // or 0
  pid_t pid;
  Latch* latch;
  Tickets requested;
  Tickets served;
};

struct Control {
  LWLock* lock;  // guards all of this
  ConditionVariable progress;
  uint64_t last_stamp;
  Latch* launcher;
  bool look_for_databases;
  int board_tranche;
  dsa_handle board_area;
  dsa_pointer board_table;
  LogNoteRing log_notes;
  size_t slot_count;

  std::span<WorkerSlot> slots() { return {reinterpret_cast<WorkerSlot*>(this + 1), slot_count}; }
  WorkerSlot* find(Oid database);
  // Asks for a worker in that database. nullptr if all slots are taken.
  WorkerSlot* want(Oid database);
};

// Holds the lock while it lives.
class LockedControl {
 public:
  LockedControl();
  LockedControl(const LockedControl&) = delete;
  LockedControl& operator=(const LockedControl&) = delete;
  ~LockedControl();

  Control* operator->() const;
};

void request_shared_memory();

// A number above all earlier ones, also across restarts.
uint64_t next_stamp();

// Tells this database's worker of new input, and has one started if there is none. It cannot fail.
void wake_worker(bool for_replay = false);
// The same for streams' rows, which can wait for its next look.
void wake_worker_for_rows();
// Asks the worker of a database to save its state and exit. The launcher starts another a little later.
void stop_worker(Oid database);

void announce_progress();
// Returns once `done` does, which is asked whenever the worker makes progress.
void wait_for_worker(const std::function<bool()>& done);
// Gives up in silence after `patience` milliseconds, if that is given.
void wait_for_stage(Stage stage, std::optional<int> patience = std::nullopt);

// Holds a writer back, for a second at most, while the worker is far behind.
void yield_to_worker();

// Dataflow workers count too.
void become_query_worker();
bool is_query_worker();

}  // namespace dsms::runtime
