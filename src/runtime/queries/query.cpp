#include "runtime/queries/query.hpp"

#include "cql/definition.hpp"
#include "pg/background.hpp"
#include "pg/identity.hpp"
#include "runtime/cluster/layout.hpp"
#include "runtime/crew/crew.hpp"
#include "runtime/crew/watchdog.hpp"
#include "runtime/input/following.hpp"
#include "runtime/plan_shape.hpp"
#include "runtime/queries/checkpoint_store.hpp"
#include "runtime/queries/scheduler.hpp"
#include "runtime/queries/shedder.hpp"
#include "runtime/restore_lock.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <storage/lmgr.h>
}

namespace dsms::runtime {

namespace {

using engine::kBeginning;
using engine::kNever;
using engine::Time;
using Kind = Event::Kind;

constexpr engine::Duration kLockRetry = 100 * engine::kMillisecond;
constexpr size_t kLargeTableBytes = size_t{4} << 20;

}  // namespace

Query::Query(pg::QueryEntry entry, const Progress& progress, Scheduler& scheduler)
    : entry_(std::move(entry)),
      scheduler_(scheduler),
      delivery_(entry_.output, progress),
      shedder_(std::make_shared<Shedder>([this] { return execution_->report().operators; })) {
  shedder_->set_options(entry_.overload);
}

void Query::set_options(const pg::QueryEntry& entry) {
  entry_ = entry;
  shedder_->set_options(entry_.overload);
}

bool Query::sheds() const { return shedder_->has_target(); }

void Query::as_owner(const std::function<void()>& body) {
  const Oid owner = pg::owner_of(entry_.output);
  if (owner == InvalidOid) throw pg::Error(ERRCODE_LOCK_NOT_AVAILABLE, "the query is being dropped");
  pg::run_as(owner, entry_.settings, [&] {
    std::optional<engine::MemoryAccount::Charge> charge;
    if (execution_) charge.emplace(execution_->memory());
    watchdog::watch_query(body);
  });
}

// As the owner. Nothing if the query is being dropped or replaced.
std::optional<plan::Plan> Query::bind(const std::shared_ptr<Coverage>& coverage) const {
  pg::call(LockRelationOid, entry_.definition, AccessShareLock);
  const Oid owner = pg::owner_of(entry_.definition);
  if (owner == InvalidOid) return std::nullopt;
  if (owner != pg::owner_of(entry_.output)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "the query's table and its definition have different owners");
  }
  const auto is_whole = [coverage, shedder = shedder_](Time from, Time to) {
    return !shedder->has_gap_in(from, to) && coverage->is_whole(from, to);
  };
  const cql::Leeway leeway{entry_.overload, static_cast<uint64_t>(entry_.id), shedder_};
  plan::Plan plan = plan::optimise(
      own_half(cql::Definition::load(entry_.definition).bind(entry_.tick, false, is_whole, leeway), entry_.output));
  if (is_node_half(plan) || (plan.root->edge == plan::Edge::kStream) == entry_.is_stream) return plan;
  throw pg::Error(ERRCODE_INVALID_OBJECT_DEFINITION,
                  fmt::format("the query no longer gives a {}", entry_.is_stream ? "stream" : "relation"));
}

bool Query::prepare(const Epoch& epoch) {
  if (is_restoring(entry_.output)) return false;
  must_recheck_ = false;
  const auto coverage = std::make_shared<Coverage>(scheduler_.all_under(*this));
  std::optional<plan::Plan> ready;
  const bool was_read = pg::try_without_waiting([&] {
    as_owner([&] {
      std::optional<plan::Plan> plan = bind(coverage);
      if (!plan) return;
      // New triggers count only from the next snapshot on.
      if (!follows_tables(entry_.output, *plan, epoch.snapshot)) return follow_tables(entry_.output, *plan);
      ready = std::move(plan);
    });
  });
  if (!was_read || !ready) return false;
  const std::string state = has_saved_state_ ? load_part(entry_.id) : "";
  pg::in_subtransaction([&] {
    as_owner([&] {
      const auto forward = [this](Oid reader, Event event) { this->forward(reader, std::move(event)); };
      auto execution = std::make_unique<Execution>(entry_, std::move(*ready), coverage, forward);
      const engine::MemoryAccount::Charge charge(execution->memory());
      engine::Archive archive(state);
      must_restart_ |= has_saved_state_ && !execution->persist(archive);
      execution_ = std::move(execution);
    });
  });
  scheduler_.forget_audiences();
  return true;
}

void Query::check_plan() {
  bool has_changed = false;
  pg::try_without_waiting([&] {
    as_owner([&] {
      const std::optional<plan::Plan> plan = bind(nullptr);
      must_recheck_ = !plan;
      has_changed = plan && fingerprint(entry_.definition, *plan) != execution_->fingerprint();
    });
  });
  if (has_changed) lose_input();
}

bool Query::is_ready(const Epoch& epoch) {
  if (!execution_) return prepare(epoch);
  if (must_recheck_) check_plan();
  return !must_recheck_ && pg::owner_of(entry_.output) != InvalidOid;
}

void Query::forward(Oid reader, Event event) {
  if (execution_->outlet().place() < forwarded_) return;
  const InHand cause = in_hand_.empty() ? InHand{} : in_hand_.front();
  event.sequence = cause.sequence;
  event.sealed_at = cause.sealed_at;
  event.rows_are = entry_.is_stream ? Event::Rows::kOfStream : Event::Rows::kChanges;
  if (event.chunk) forwarded_bytes_ += event.chunk->rows.bytes();
  scheduler_.forward(reader, event);
}

// A table change or a restart must come after all that the queries under this one made of earlier events.
bool Query::may_take_next() const {
  if (backlog_.waiting().empty()) return false;
  const Event& next = backlog_.waiting().front();
  const bool is_barrier = next.is_about_table() || next.kind == Kind::kRestart || next.kind == Kind::kSubscribe;
  return !is_barrier || scheduler_.inputs_have_taken(*this, next.sequence);
}

bool Query::may_take_ahead() const {
  if (in_hand_.empty() || !execution_->can_take_ahead() || backlog_.waiting().empty()) return false;
  const Event& next = backlog_.waiting().front();
  return !entry_.paused && !awaits_checkpoint_ && (next.has_rows() || next.kind == Kind::kClock);
}

bool Query::has_work() const {
  if (is_ahead()) return may_take_ahead() || (takes_results() && execution_->runner()->can_step());
  return !entry_.paused && !awaits_checkpoint_ && has_room() && (!in_hand_.empty() || may_take_next());
}

void Query::take_next() {
  const Event event = backlog_.take();
  in_hand_.push_back({event.sequence, event.sealed_at});
  changed_ |= event.kind != Kind::kClock;
  shedder_->take(event, backlog_bytes());
  execution_->take(event);
}

// On the fiber.
void Query::work(const Epoch& epoch) {
  while (has_work() && !pg::Fiber::turn_is_over()) {
    has_run_since_saved_ = true;
    if (!in_hand_.empty() && !may_take_ahead()) {
      if (!execution_->step(changed_)) in_hand_.pop_front();
    } else if (const size_t before = execution_->memory().bytes(); execution_->read_table(backlog_.waiting(), epoch)) {
      has_unsaved_table_ |= execution_->memory().bytes() > before + kLargeTableBytes;
      take_next();
    } else {
      run_at_ = pg::now() + kLockRetry;
      return;
    }
  }
}

void Query::take_turn(const Epoch& epoch, engine::Duration turn) {
  if (!fiber_) fiber_ = std::make_unique<pg::Fiber>([this, &epoch] { work(epoch); });
  execution_->begin_turn();
  const size_t backlog = backlog_bytes();
  peak_backlog_bytes_ = std::max(peak_backlog_bytes_, backlog);
  const Time start = pg::now();
  if (fiber_->run(turn)) fiber_ = nullptr;
  const size_t readers = std::max<size_t>(1, scheduler_.readers_of(entry_.output).size());
  pace_.observe(std::max<engine::Duration>(0, pg::now() - start), backlog - std::min(backlog, backlog_bytes()),
                std::exchange(forwarded_bytes_, 0) / readers);
  changed_ |= fiber_ != nullptr;
}

bool Query::run(const Epoch& epoch, engine::Duration turn) {
  waits_since_ = kNever;
  if (has_failed() || must_restart_) return false;
  if (!fiber_ && is_ahead() && !has_work()) return false;
  if (!is_interrupted() && (entry_.paused || (execution_ && !must_recheck_ && !has_work()))) return false;
  if (run_at_ != kBeginning && run_at_ > pg::now()) return false;
  run_at_ = kBeginning;
  try {
    if (!is_ready(epoch)) {
      run_at_ = pg::now() + kLockRetry;
    } else if (!must_restart_) {
      pg::in_subtransaction([&] { as_owner([&] { take_turn(epoch, turn); }); });
    }
  } catch (const engine::MemoryLimitExceeded&) {
    fail(memory_error(max_memory() < max_query_memory() ? "dsms.max_memory" : "dsms.max_query_memory"));
  } catch (...) {
    fail(pg::Error::current());
  }
  return run_at_ == kBeginning;
}

bool Query::write() {
  for (const Gap& gap : shedder_->take_gaps()) delivery_.add_gap(gap);
  delivery_.record_gaps(has_failed() || must_restart_ ? kBeginning : position());
  if (!has_unwritten()) return false;
  // What a relation is about to change again need never be written.
  if (!entry_.is_stream && has_work() && !sheds() && delivery_.has_just_written()) return false;
  execution_->lift_memory_limit();
  const auto write = [&](Progress& progress) { as_owner([&] { execution_->outlet().write(entry_, progress); }); };
  if (!delivery_.attempt(execution_->outlet().unwritten_bytes(), write)) return false;
  as_owner([&] { execution_->outlet().confirm(); });
  return true;
}

bool Query::has_taken(uint64_t sequence) const {
  if (has_failed()) return true;
  return !must_restart_ && !must_recheck_ && execution_ && (in_hand_.empty() || in_hand_.front().sequence > sequence) &&
         (backlog_.waiting().empty() || backlog_.waiting().front().sequence > sequence);
}

uint64_t Query::next_sequence() const {
  if (!in_hand_.empty()) return in_hand_.front().sequence;
  return backlog_.waiting().empty() ? 0 : backlog_.waiting().front().sequence;
}

Oid Query::next_shared_source() const {
  const Inbox& waiting = backlog_.waiting();
  return waiting.empty() || waiting.front().kind == Kind::kRouted ? InvalidOid : waiting.front().source;
}

Time Query::retry_time() const {
  if (must_restart_ && !is_held()) return kBeginning;
  if (awaits_results()) return pg::now() + crew::kPollInterval;
  const bool waits_to_run = run_at_ != kBeginning && !entry_.paused && !has_failed();
  return std::min(waits_to_run ? run_at_ : kNever, has_unwritten() ? delivery_.retry_time() : kNever);
}

Time Query::next_due() const {
  if (is_held() || is_interrupted() || runner() == nullptr) return kNever;
  // A coordinator must hear of each instant, even if nothing happens in it.
  return std::min(runner()->next_due(),
                  is_node_half(*plan()) && position() != kBeginning ? position() + entry_.tick : kNever);
}

QueryStatus Query::status(Time now) const {
  const Inbox& waiting = backlog_.waiting();
  QueryStatus status;
  status.output = entry_.output;
  status.last_error = has_failed() ? error_ : delivery_.error();
  status.state = entry_.paused ? "paused" : !status.last_error.empty() ? "failed" : "running";
  status.position = position();
  status.backlog_bytes = waiting.bytes();
  status.pace = {pace_.cost(), pace_.selectivity(), std::max(peak_backlog_bytes_, waiting.bytes())};
  status.memory_bytes = memory_bytes();
  status.rows_written = progress().rows_written;
  status.rows_rejected = progress().rows_rejected;
  status.last_instant = progress().last_instant;
  status.rewinds = progress().rewinds;
  const Time oldest = std::min({in_hand_.empty() ? now : in_hand_.front().sealed_at,
                                waiting.empty() ? now : waiting.front().sealed_at, delivery_.waiting_since()});
  status.lag = std::max<engine::Duration>(0, now - oldest);
  if (!execution_) return status;
  if (execution_->outlet().has_finished() && waiting.empty() && !is_held()) status.state = "finished";
  Runner::Report report = execution_->report();
  if (report.waiting_for) status.waiting_for = plan()->inputs[*report.waiting_for].source.relation;
  status.operators = std::move(report.operators);
  status.shared_work = std::move(report.shared_work);
  status.process = runner() != nullptr ? runner()->process() : 0;
  return status;
}

}  // namespace dsms::runtime
