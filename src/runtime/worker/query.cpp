#include "runtime/worker/query.hpp"

#include "cql/definition.hpp"
#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "pg/identity.hpp"
#include "pg/values.hpp"
#include "runtime/input/following.hpp"
#include "runtime/restore_lock.hpp"
#include "runtime/settings.hpp"
#include "runtime/worker/scheduler.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/lmgr.h>
}

namespace dsms::runtime {

namespace {

using engine::kMillisecond;
using engine::kNever;
using engine::Time;
using Kind = Event::Kind;

constexpr engine::Duration kLockRetry = 100 * kMillisecond;
// Work stops here until the results have been written.
constexpr size_t kOutboxBytes = size_t{16} << 20;

std::string log_failure(Oid query, const char* what) {
  const pg::Error error = pg::Error::current();
  pg::report(LOG, pg::Error(error.sqlstate(),
                            fmt::format("continuous query \"{}\" {}: {}", pg::name_of(query), what, error.what())));
  return error.what();
}

}  // namespace

Query::Query(pg::QueryEntry entry, const Progress& progress, Scheduler& scheduler)
    : entry_(std::move(entry)), scheduler_(scheduler), progress_(progress) {}

void Query::deliver(const Event& event) {
  if (has_failed() || must_restart_) return;
  inbox_.add(event);
  changed_ |= event.kind != Kind::kClock;
  if (inbox_.bytes() > max_backlog()) shed_backlog();
}

// Streams' rows go first, as the windows can do without them. Relations' changes cannot be left out.
void Query::shed_backlog() {
  Gap lost{kNever, engine::kBeginning, "the query's backlog passed dsms.max_backlog", 0};
  inbox_.erase_if([&](const Event& event) {
    if (event.kind != Kind::kRows || scheduler_.is_relation(event.source)) return false;
    const Gap gap = gap_of(*event.chunk, "");
    lost.from = std::min(lost.from, gap.from);
    lost.to = std::max(lost.to, gap.to);
    lost.rows_lost = lost.rows_lost.value_or(0) + gap.rows_lost.value_or(0);
    return true;
  });
  if (lost.from != kNever) losses_.push_back(lost);
  if (inbox_.bytes() < max_backlog() / 2) return;
  inbox_ = {};
  must_restart_ = true;
}

void Query::clear() {
  gap_is_open_ |= has_failed();
  execution_ = nullptr;
  inbox_ = {};
  in_hand_.reset();
  saved_state_.clear();
  error_.clear();
  write_error_.clear();
  must_restart_ = false;
  changed_ = true;
}

void Query::begin_gap(const std::string& reason) {
  if (position() == engine::kBeginning && !must_restart_) return;
  losses_.push_back({position(), kNever, reason, {}});
  gap_is_open_ = true;
}

void Query::keep_written() {
  if (!has_unwritten())
    progress_.reported = progress_.written = std::max(progress_.written, {run_, engine::shifted(position(), -1)});
}

void Query::as_owner(const std::function<void()>& body) {
  const Oid owner = pg::owner_of(entry_.output);
  if (owner == InvalidOid) throw pg::Error(ERRCODE_LOCK_NOT_AVAILABLE, "the query is being dropped");
  pg::run_as(owner, entry_.settings, [&] {
    std::optional<engine::MemoryAccount::Charge> charge;
    if (execution_) charge.emplace(execution_->memory());
    body();
  });
}

// As the owner. Nothing if the query is being dropped or replaced.
std::optional<plan::Query> Query::bind(const std::shared_ptr<Coverage>& coverage) const {
  pg::call(LockRelationOid, entry_.definition, AccessShareLock);
  const Oid owner = pg::owner_of(entry_.definition);
  if (owner == InvalidOid) return std::nullopt;
  if (owner != pg::owner_of(entry_.output)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "the query's table and its definition have different owners");
  }
  return cql::Definition::load(entry_.definition).bind(entry_.tick);
}

bool Query::is_ready(const Epoch& epoch) {
  if (!execution_) return prepare(epoch);
  if (must_recheck_) pg::try_without_waiting([&] { as_owner([&] { must_recheck_ = !bind(nullptr); }); });
  return !must_recheck_;
}

bool Query::prepare(const Epoch& epoch) {
  if (is_restoring()) return false;
  must_recheck_ = false;
  const auto coverage = std::make_shared<Coverage>(scheduler_.all_under(*this));
  std::optional<plan::Plan> ready;
  const bool was_read = pg::try_without_waiting([&] {
    as_owner([&] {
      const std::optional<plan::Query> query = bind(coverage);
      if (!query) return;
      plan::Plan plan = plan::optimise(*query);
      // New triggers count only from the next snapshot on.
      if (!follows_tables(entry_.output, plan, epoch.snapshot)) return follow_tables(entry_.output, plan);
      ready = std::move(plan);
    });
  });
  if (!was_read || !ready) return false;
  const auto forward = [this](Oid reader, Event event) {
    event.sequence = in_hand_ ? in_hand_->sequence : 0;
    event.sealed_at = in_hand_ ? in_hand_->sealed_at : 0;
    scheduler_.forward(reader, event);
  };
  pg::in_subtransaction([&] {
    as_owner([&] {
      auto execution = std::make_unique<Execution>(entry_, std::move(*ready), coverage, forward);
      const engine::MemoryAccount::Charge charge(execution->memory());
      engine::Archive archive(saved_state_);
      must_restart_ |= !saved_state_.empty() && !execution->persist(archive);
      execution_ = std::move(execution);
    });
  });
  saved_state_ = {};
  return true;
}

// A table change or a restart must come after all that the queries under this one made of earlier events.
bool Query::may_take_next() const {
  if (inbox_.empty()) return false;
  const Event& next = inbox_.front();
  const bool is_barrier = next.is_about_table() || next.kind == Kind::kRestart || next.kind == Kind::kSubscribe;
  return !is_barrier || scheduler_.inputs_have_taken(*this, next.sequence);
}

bool Query::work(const Epoch& epoch, Time deadline) {
  execution_->coverage().forget_gaps();
  do {
    if (in_hand_) {
      if (!execution_->step(changed_)) in_hand_.reset();
      continue;
    }
    if (!may_take_next()) break;
    in_hand_ = {inbox_.front().sequence, inbox_.front().sealed_at};
    if (!execution_->take(inbox_, epoch)) {
      in_hand_.reset();
      return false;
    }
    changed_ |= inbox_.front().kind != Kind::kClock;
    inbox_.pop();
  } while (execution_->outlet().unwritten_bytes() < kOutboxBytes && pg::now() < deadline);
  return true;
}

bool Query::run(const Epoch& epoch, engine::Duration turn) {
  if (entry_.paused || has_failed() || must_restart_) return false;
  if (execution_ && !must_recheck_ &&
      (execution_->outlet().unwritten_bytes() >= kOutboxBytes || !(in_hand_ || may_take_next())))
    return false;
  if (run_at_ > pg::now()) return false;
  run_at_ = engine::kBeginning;
  try {
    bool went_on = false;
    if (is_ready(epoch)) {
      if (must_restart_) return false;
      went_on = pg::owner_of(entry_.output) != InvalidOid;
      if (went_on) pg::in_subtransaction([&] { as_owner([&] { went_on = work(epoch, pg::now() + turn); }); });
    }
    if (!went_on) run_at_ = pg::now() + kLockRetry;
    return went_on;
  } catch (...) {
    fail();
    return true;
  }
}

void Query::fail() {
  error_ = log_failure(entry_.output, "failed");
  losses_.push_back({position(), kNever, "the query failed", {}});
  if (execution_) execution_->abandon();
  inbox_ = {};
  in_hand_.reset();
  saved_state_ = {};
  changed_ = true;
}

bool Query::write() {
  for (const Gap& gap : std::exchange(losses_, {})) record_gap(entry_.output, gap);
  if (gap_is_open_ && !has_failed() && position() != engine::kBeginning) {
    end_gaps(entry_.output, position());
    gap_is_open_ = false;
  }
  if (!has_unwritten()) return false;
  const Time now = pg::now();
  unwritten_since_ = std::min(unwritten_since_, now);
  if (write_at_ > now) return false;
  try {
    Progress progress = progress_;
    write_at_ = now + kLockRetry;
    execution_->memory().set_limit(std::numeric_limits<size_t>::max());
    if (!pg::try_without_waiting([&] { as_owner([&] { execution_->outlet().write(entry_, progress); }); }))
      return false;
    progress_ = progress;
  } catch (...) {
    write_error_ =
        write_failures_ == 0 ? log_failure(entry_.output, "cannot write its results") : pg::Error::current().what();
    write_at_ = now + (engine::kSecond << std::min(write_failures_++, 6));
    return false;
  }
  as_owner([&] { execution_->outlet().confirm(); });
  write_error_.clear();
  write_failures_ = 0;
  write_at_ = engine::kBeginning;
  unwritten_since_ = kNever;
  return true;
}

bool Query::has_taken(uint64_t sequence) const {
  if (has_failed()) return true;
  return !must_restart_ && !must_recheck_ && execution_ && (!in_hand_ || in_hand_->sequence > sequence) &&
         (inbox_.empty() || inbox_.front().sequence > sequence);
}

Time Query::retry_time() const {
  const bool waits_to_run = run_at_ != engine::kBeginning && !entry_.paused && !has_failed();
  return std::min(waits_to_run ? run_at_ : kNever, has_unwritten() ? write_at_ : kNever);
}

Time Query::next_due() const {
  return !is_held() && execution_ && execution_->dataflow() != nullptr ? execution_->dataflow()->next_due() : kNever;
}

QueryStatus Query::status(Time now) const {
  QueryStatus status;
  status.output = entry_.output;
  status.last_error = has_failed() ? error_ : write_error_;
  status.state = entry_.paused ? "paused" : !status.last_error.empty() ? "failed" : "running";
  status.position = position();
  status.backlog_bytes = inbox_.bytes();
  status.rows_written = progress_.rows_written;
  status.rows_rejected = progress_.rows_rejected;
  const Time oldest = std::min(
      {in_hand_ ? in_hand_->sealed_at : now, inbox_.empty() ? now : inbox_.front().sealed_at, unwritten_since_});
  status.lag = std::max<engine::Duration>(0, now - oldest);
  if (!execution_) return status;
  status.memory_bytes = execution_->memory_bytes();
  if (execution_->outlet().has_finished() && inbox_.empty() && !is_held()) status.state = "finished";
  if (const engine::Dataflow* dataflow = execution_->dataflow()) {
    if (const auto input = dataflow->waiting_for()) status.waiting_for = plan()->inputs[*input].source.relation;
  }
  status.operators = execution_->statistics();
  return status;
}

Query::Saved Query::save() {
  Saved saved{{}, saved_state_};
  engine::Archive head(&saved.head);
  persist_head(head);
  changed_ = false;
  if (!execution_ || has_failed()) return saved;
  engine::Archive state(&saved.state);
  execution_->memory().set_limit(std::numeric_limits<size_t>::max());
  pg::run_as(GetUserId(), entry_.settings, [&] { execution_->persist(state); });
  return saved;
}

void Query::restore(Saved saved) {
  engine::Archive head(saved.head);
  persist_head(head);
  saved_state_ = std::move(saved.state);
  changed_ = false;
}

}  // namespace dsms::runtime
