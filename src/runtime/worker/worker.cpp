#include "runtime/worker/worker.hpp"

#include <malloc.h>

#include <algorithm>

#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "pg/sql_version.hpp"
#include "runtime/crew/crew.hpp"
#include "runtime/crew/watchdog.hpp"
#include "runtime/input/gate.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <access/xact.h>
#include <access/xlog.h>
#include <catalog/pg_extension_d.h>
#include <commands/extension.h>
#include <miscadmin.h>
#include <pgstat.h>
#include <storage/lmgr.h>
#include <utils/inval.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
}

namespace dsms::runtime {

namespace {

using engine::kMillisecond;
using engine::kNever;
using engine::kSecond;
using engine::Time;

// A busy worker writes, commits and looks at the log this often.
constexpr engine::Duration kEpochLength = 20 * kMillisecond;
// Or less often, where that would take most of its time.
constexpr engine::Duration kEpochLengthPerQuery = kMillisecond / 2;
// While commits come hard on each other, it looks for their rows this often, and they do not wake it.
constexpr engine::Duration kPollInterval = 20 * kMillisecond;
// Checkpoints take no more than this share of the time.
constexpr int kCheckpointShare = 25;

// A checkpoint waits no longer for a query to end its step.
constexpr engine::Duration kLongestStep = engine::kMinute;
// Nor longer for queries to take what a replay has given them.
constexpr engine::Duration kLongestCatchingUp = kSecond;

// Roles belong to no database, so their changes are in no database's log.
bool roles_have_changed = false;

bool changes_catalog(const Record& record) {
  return record.kind == RecordKind::kRegister || record.kind == RecordKind::kResume ||
         record.kind == RecordKind::kCatalog;
}

// A commit can be seen a moment before the caches hear what it did to the catalogs. Its locks go after that.
void catch_up_with_ddl(std::span<const Record> records) {
  for (const Record& record : records) {
    if (!changes_catalog(record) && record.kind != RecordKind::kRecheck && record.kind != RecordKind::kTableReload)
      continue;
    pg::call(XactLockTableWait, static_cast<TransactionId>(record.transaction), nullptr, nullptr, XLTW_None);
    pg::call(AcceptInvalidationMessages);
  }
}

WorkerSlot& slot_of(const LockedControl& locked) { return *locked->find(MyDatabaseId); }

}  // namespace

void Worker::watch_roles() {
  for (const int cache : {AUTHOID, AUTHMEMROLEMEM}) {
    pg::call(
        CacheRegisterSyscacheCallback, cache, [](Datum, int, uint32) { roles_have_changed = true; }, Datum{0});
  }
}

std::optional<Time> Worker::run_epoch() {
  take_requests();
  if (!begin_transaction()) return std::nullopt;
  if (checkpointed_at_ == 0) {
    recover();
  } else {
    seal(log_.read(epoch_.snapshot));
  }
  if (std::exchange(roles_have_changed, false)) sequencer_.scheduler().recheck();
  sources_.start_replays(replay_requests_);
  const bool is_busy = work();
  if (sources_.take_replay_change()) {
    must_checkpoint_ = true;
    // Otherwise it would save packets that are about to be taken, and windows that the file's end is about to drop.
    drain(pg::now() + kLongestCatchingUp);
  }
  const bool is_idle = sequencer_.streams().empty();
  must_checkpoint_ |= sequencer_.take_new_rules();
  must_checkpoint_ |= is_idle && (has_unsaved_ || checkpoint_);
  const bool checkpoints = is_ready_for_checkpoint();
  write();
  if (!must_checkpoint_ && (must_store_epoch_ || !written_.empty())) {
    store_epoch({epoch_.time, log_.position(), written_});
    has_unsaved_ = true;
  }
  if (checkpoints) begin_checkpoint();
  const std::optional<LogPosition> saved =
      write_checkpoint(pg::now() + std::min(kEpochLength, checkpoint_interval() * kMillisecond));
  const bool has_written = !written_.empty();
  commit();
  if (saved) recycle(*saved);
  const Time wake =
      std::min({serve_waiters(), sequencer_.next_wake(), sources_.next_wake(), checkpoint_time(), next_poll_});
  if (is_idle) return std::nullopt;
  // A query may have stopped for its outbox to be emptied.
  return crew::exchange() || is_busy || has_written || checkpoint_ ? engine::kBeginning : wake;
}

bool Worker::has_news() { return slot_of(LockedControl()).has_news; }

void Worker::shut_down() {
  if ((!has_unsaved_ && !checkpoint_) || !begin_transaction()) return;
  watchdog::watch_epoch([&] {
    sequencer_.scheduler().end_steps(epoch_, kNever);
    write();
  });
  must_checkpoint_ = true;
  begin_checkpoint();
  write_checkpoint(kNever);
  commit();
}

void Worker::take_requests() {
  bool has_replay = false;
  Tickets requested;
  const Time now = pg::now();
  next_poll_ = last_input_at_ > now - 2 * kPollInterval ? now + kPollInterval : kNever;
  {
    const LockedControl locked;
    slot_of(locked).is_polling = next_poll_ != kNever;
    slot_of(locked).has_news = false;
    has_replay = std::exchange(slot_of(locked).has_replay, false);
    requested = slot_of(locked).requested;
  }
  for (size_t stage = 0; stage < kStages; ++stage) {
    if (std::exchange(seen_[stage], requested[stage]) == requested[stage]) continue;
    waiters_.push_back({static_cast<Stage>(stage), requested[stage]});
    if (static_cast<Stage>(stage) == Stage::kSealed) continue;
    for (auto& [id, query] : sequencer_.scheduler().queries()) query.retry_now();
  }
  if (has_replay || checkpointed_at_ == 0) replay_requests_ = Sources::posted_replays();
}

bool Worker::begin_transaction() {
  const Oid extension = pg::call([] {
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    // DROP EXTENSION takes this lock first, so it cannot deadlock with the epoch.
    const Oid id = get_extension_oid("stream_dsms", true);
    if (id != InvalidOid) LockDatabaseObject(ExtensionRelationId, id, 0, AccessShareLock);
    InvalidateCatalogSnapshot();
    return id == get_extension_oid("stream_dsms", true) ? id : InvalidOid;
  });
  const std::optional<pg::Error> mismatch = pg::version_mismatch();
  if (mismatch) pg::report(WARNING, *mismatch);
  if (extension == InvalidOid || mismatch || (extension_ != InvalidOid && extension != extension_)) {
    pg::call(CommitTransactionCommand);
    board::erase_database(MyDatabaseId);
    return false;
  }
  extension_ = extension;
  epoch_.snapshot = pg::call([] { return RegisterSnapshot(GetTransactionSnapshot()); });
  pg::call(PushCopiedSnapshot, epoch_.snapshot);
  epoch_.time = pg::now();
  return true;
}

void Worker::commit() {
  pg::call([&] {
    PopActiveSnapshot();
    UnregisterSnapshot(epoch_.snapshot);
    CommitTransactionCommand();
    pgstat_report_stat(false);
  });
  epoch_.snapshot = nullptr;
  written_.clear();
  must_store_epoch_ = false;
}

void Worker::recover() {
  sequencer_.load_catalog(epoch_.snapshot);
  Recovered recovered = restore_checkpoint(sequencer_, sources_);
  const bool lost_unlogged = unlogged_tables_were_emptied() && (recovered.had_checkpoint || !recovered.epochs.empty());
  std::map<Oid, Time> outages;
  for (const auto& [relation, stream] : sequencer_.streams()) {
    if (stream.is_live() || (lost_unlogged && !stream.entry().durable && !stream.state().finished))
      outages[relation] = stream.clock();
  }

  log_.start_from(recovered.position);
  std::vector<Record> records = log_.read(epoch_.snapshot);
  const std::span<const Record> rest = redo(recovered.epochs, records);
  // Unlogged tables that queries read may be empty now.
  if (lost_unlogged) sequencer_.remind_queries(true);
  for (const auto& [relation, clock] : outages) sequencer_.streams().at(relation).begin_outage(clock);
  sequencer_.mergers().forgive(epoch_.time);
  seal(rest);
  sources_.load_catalog(epoch_.snapshot);
  for (const auto& [relation, stream] : sequencer_.streams()) set_gate(relation, stream.state(), false);
  checkpointed_at_ = epoch_.time;
  has_unsaved_ |= !recovered.epochs.empty();
}

// Returns the records that no stored epoch covers.
std::span<const Record> Worker::redo(const std::vector<StoredEpoch>& epochs, std::vector<Record>& records) {
  const auto epoch_of = [&](const Record& record) {
    const auto misses = [&](const StoredEpoch& epoch) { return !epoch.position.covers(record.transaction); };
    return std::ranges::partition_point(epochs, misses);
  };
  std::ranges::stable_sort(records, {}, epoch_of);
  epoch_.unapplied = records;
  is_redoing_ = true;
  sequencer_.remind_queries(false);
  for (auto stored = epochs.begin(); stored != epochs.end(); ++stored) {
    sequencer_.move_to(stored->time);
    sequencer_.start_queries(epoch_.unapplied);
    const auto end =
        std::ranges::find_if(epoch_.unapplied, [&](const Record& record) { return epoch_of(record) != stored; });
    sequencer_.apply(epoch_, end - epoch_.unapplied.begin(), [this] { drain(); });
  }
  drain();
  is_redoing_ = false;
  return epoch_.unapplied;
}

void Worker::seal(std::span<const Record> records) {
  epoch_.unapplied = records;
  catch_up_with_ddl(records);
  const bool catalog_changed = std::ranges::any_of(records, changes_catalog);
  if (catalog_changed) sequencer_.load_catalog(epoch_.snapshot);
  sequencer_.move_to(epoch_.time);
  epoch_.time = sequencer_.now();
  sequencer_.start_queries(records);
  sequencer_.restart_stalled();
  if (catalog_changed) sources_.load_catalog(epoch_.snapshot);
  for (Waiter& waiter : waiters_) waiter.time = std::min(waiter.time, epoch_.time);
  if (records.empty()) return;

  slot_of(LockedControl()).reading_since = last_input_at_ = epoch_.time;
  sequencer_.apply(epoch_, records.size(), [this] { drain(); });
  slot_of(LockedControl()).reading_since = 0;
  must_store_epoch_ = true;
  // An epoch does not say where in a file these came.
  const auto is_ordered = [](const Record& record) {
    return record.kind != RecordKind::kRows && record.kind != RecordKind::kCommit;
  };
  must_checkpoint_ |= sources_.is_replaying() && std::ranges::any_of(records, is_ordered);
  epoch_.unapplied = {};
}

// Returns whether there is more to do at once.
bool Worker::work() {
  Scheduler& scheduler = sequencer_.scheduler();
  const auto queries = static_cast<int64_t>(scheduler.queries().size());
  const Time deadline = pg::now() + std::max(kEpochLength, queries * kEpochLengthPerQuery);
  const Time pump_at = scheduler.sources_due(deadline);
  // Queries come first, since sources decode only the columns that their plans read.
  scheduler.flush();
  bool queries_are_busy = scheduler.run(epoch_, pump_at);
  for (;;) {
    const bool got_packets = sources_.pump();
    has_unsaved_ |= got_packets;
    const bool is_last = !got_packets || pg::now() >= deadline;
    scheduler.flush(is_last);
    if (!queries_are_busy || got_packets) queries_are_busy = scheduler.run(epoch_, pump_at);
    if (is_last) return got_packets || queries_are_busy;
  }
}

void Worker::drain(Time deadline) {
  sequencer_.scheduler().flush();
  for (bool more = true; more && pg::now() < deadline;) {
    more = sequencer_.scheduler().run(epoch_, pg::now() + kEpochLength);
    more |= write();
    more = more || sequencer_.scheduler().wait_for_results();
  }
}

bool Worker::write() {
  for (auto& [relation, stream] : sequencer_.streams()) stream.report(is_redoing_);
  const std::vector<Query*> written = sequencer_.scheduler().write();
  for (Query* query : written) written_[query->entry().id] = query->progress();
  return !written.empty();
}

Time Worker::checkpoint_time() const {
  if (!has_unsaved_ || checkpoint_) return kNever;
  const engine::Duration interval =
      sequencer_.scheduler().wants_checkpoint() ? 0 : checkpoint_interval() * kMillisecond;
  return checkpointed_at_ + std::max(interval, kCheckpointShare * checkpoint_cost_);
}

// One that is only due waits for queries to end their steps, while the others go on.
bool Worker::is_ready_for_checkpoint() {
  if (must_checkpoint_) {
    sequencer_.scheduler().end_steps(epoch_, pg::now() + kLongestStep);
    return true;
  }
  const Time due = checkpoint_time();
  return epoch_.time >= due && (sequencer_.scheduler().can_be_saved() || epoch_.time >= due + kLongestStep);
}

// One that is only due can take its time, since the stored epochs lead to the same state.
void Worker::begin_checkpoint() {
  // Parts that have not changed are not saved again, so the last checkpoint must have them.
  write_checkpoint(kNever);
  const Time start = pg::now();
  checkpoint_.emplace(sequencer_, sources_, log_.position(),
                      must_checkpoint_ ? Checkpoint::Pace::kAtOnce : Checkpoint::Pace::kGradual);
  if (!watchdog::is_asked_to_exit()) balancer_.rebalance(sequencer_.scheduler().queries());
  checkpoint_cost_ = pg::now() - start;
  must_checkpoint_ = has_unsaved_ = false;
}

// Returns the checkpoint's position when it is done.
std::optional<LogPosition> Worker::write_checkpoint(Time deadline) {
  if (!checkpoint_) return std::nullopt;
  const Time start = pg::now();
  std::optional<LogPosition> saved;
  if (checkpoint_->write_until(deadline)) {
    saved = checkpoint_->position();
    checkpoint_.reset();
    // What a failed or dropped query has freed lies between blocks that are in use.
    malloc_trim(0);
  }
  checkpointed_at_ = pg::now();
  checkpoint_cost_ += checkpointed_at_ - start;
  return saved;
}

// In a transaction of its own, since writers wait while a segment is truncated.
void Worker::recycle(const LogPosition& saved) {
  if (!begin_transaction()) return;
  log_.recycle(saved);
  // The segment that writers have just left is emptied after the next checkpoint.
  has_unsaved_ |= !LogReader::is_empty();
  commit();
}

// Returns when one of them can next get further by itself.
Time Worker::serve_waiters() {
  Time wake = kNever;
  Tickets served{};
  std::erase_if(waiters_, [&](Waiter& waiter) {
    if (waiter.stage != Stage::kSealed && !waiter.sequence) {
      const auto leaves = waiter.stage == Stage::kSynced ? sequencer_.leaves_instants(waiter.time) : std::nullopt;
      wake = std::min(wake, leaves.value_or(kNever));
      if (leaves || sources_.is_changing()) return false;
      if (waiter.stage == Stage::kSynced && !sources_.has_caught_up(waiter.time)) return false;
      waiter.sequence = sequencer_.scheduler().sequence();
    }
    if (waiter.sequence && !sequencer_.scheduler().settle(*waiter.sequence)) return false;
    served[static_cast<size_t>(waiter.stage)] = waiter.ticket;
    return true;
  });
  const bool answers = served != Tickets{} || sources_.has_answers();
  if (answers || epoch_.time > engine::shifted(published_at_, kSecond)) publish_status();
  if (!answers) return wake;
  // Epochs commit without waiting for the disk, but what a caller has been told must last.
  pg::call(XLogFlush, XactLastCommitEnd);
  sources_.answer_replays();
  for (size_t stage = 0; stage < kStages; ++stage) {
    const LockedControl locked;
    slot_of(locked).served[stage] = std::max(slot_of(locked).served[stage], served[stage]);
  }
  announce_progress();
  return wake;
}

void Worker::publish_status() {
  Status status;
  for (auto& [relation, stream] : sequencer_.streams()) status.streams.push_back(stream.publish());
  for (const auto& [id, query] : sequencer_.scheduler().queries()) status.queries.push_back(query.status(epoch_.time));
  auto shared_filters = sequencer_.scheduler().shared_filters();
  for (QueryStatus& query : status.queries) query.shared_filters = std::move(shared_filters[query.output]);
  sequencer_.mergers().add_to(status);
  status.sources = sources_.status();
  board::put({board::Topic::kStatus}, status);
  published_at_ = epoch_.time;
}

}  // namespace dsms::runtime
