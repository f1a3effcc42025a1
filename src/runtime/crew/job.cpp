#include "runtime/crew/job.hpp"

#include "cql/definition.hpp"
#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "pg/identity.hpp"
#include "runtime/cluster/layout.hpp"
#include "runtime/crew/watchdog.hpp"
#include "runtime/plan_shape.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/lmgr.h>
}

namespace dsms::runtime::crew {

namespace {
constexpr engine::Duration kJobTurn = 5 * engine::kMillisecond;
constexpr engine::Duration kReportInterval = 100 * engine::kMillisecond;
}  // namespace

void Job::take(Message order) {
  if (order.kind == Message::Kind::kConsumed) {
    unconsumed_ -= order.number;
  } else if (!has_failed_) {
    runs_ += order.kind == Message::Kind::kRun ? 1 : 0;
    orders_.push_back(std::move(order));
  }
}

bool Job::has_work() const { return fiber_ != nullptr || (!orders_.empty() && unconsumed_ < kMostUnconsumed); }

void Job::take_turn() {
  try {
    // Terms say as whom the other orders are carried out.
    for (; !fiber_ && !orders_.empty() && orders_.front().kind == Message::Kind::kTerms; orders_.pop_front())
      set_terms(deserialise<Terms>(orders_.front().text));
    if (orders_.empty()) return;
    if (orders_.front().kind == Message::Kind::kOpen) {
      open(deserialise<Brief>(orders_.front().text));
      return orders_.pop_front();
    }
    if (!fiber_) fiber_ = std::make_unique<pg::Fiber>([this] { work(); });
    const auto run = [&] {
      if (fiber_->run(kJobTurn)) fiber_ = nullptr;
    };
    pg::in_subtransaction([&] { pg::run_as(terms_.owner, query_.settings, [&] { watchdog::watch_query(run); }); });
  } catch (...) {
    answer(failure_message());
    has_failed_ = true;
    fiber_ = nullptr;
    runner_ = nullptr;
    orders_.clear();
  }
}

void Job::set_terms(const Terms& terms) {
  terms_ = terms;
  if (runner_) runner_->limit_memory(terms.query_bytes, terms.dataflow_bytes);
}

void Job::open(const Brief& brief) {
  query_.settings = brief.settings;
  // A plan that calls dsms.window_complete() keeps this. Only the query worker knows of the newest gaps.
  const auto token = std::make_shared<bool>();
  pg::try_without_waiting([&] {
    pg::run_as(terms_.owner, brief.settings, [&] {
      watchdog::watch_query([&] {
        pg::call(LockRelationOid, brief.definition, AccessShareLock);
        const auto is_whole = [token](engine::Time, engine::Time) { return false; };
        plan_ = plan::optimise(
            own_half(cql::Definition::load(brief.definition).bind(brief.tick, false, is_whole), brief.output));
        if (plan_text(brief.definition, plan_) == brief.plan) runner_ = make_local_runner(query_, plan_, *this);
      });
    });
  });
  answer({runner_ && token.use_count() == 1 ? Message::Kind::kDone : Message::Kind::kFailed});
}

// On the fiber.
void Job::work() {
  while (!orders_.empty() && unconsumed_ < kMostUnconsumed && !pg::Fiber::turn_is_over()) {
    const Message& order = orders_.front();
    if (order.kind == Message::Kind::kTerms && deserialise<Terms>(order.text).owner != terms_.owner) return;
    if (carry_out(order)) orders_.pop_front();
  }
}

bool Job::carry_out(const Message& order) {
  switch (order.kind) {
    case Message::Kind::kRun: return !step();
    case Message::Kind::kTerms: set_terms(deserialise<Terms>(order.text)); break;
    case Message::Kind::kChangeTable: runner_->change_table(order.number, order.rows); break;
    case Message::Kind::kPreview: runner_->enable_preview(); break;
    case Message::Kind::kState: state_ += order.text; break;
    case Message::Kind::kSave: save(); break;
    case Message::Kind::kRestore:
      engine::Archive{std::exchange(state_, {})}(*runner_);
      answer({.kind = Message::Kind::kReport, .text = serialise(runner_->report())});
      answer({Message::Kind::kDone, static_cast<int64_t>(runner_->memory_bytes())});
      break;
    default: replay_call(order, runner_->feed(order.number));
  }
  return true;
}

bool Job::step() {
  const Step step{runner_->step(), runner_->finished(), runner_->memory_bytes()};
  runs_ -= step.has_more ? 0 : 1;
  if (const engine::Time now = pg::now(); runs_ == 0 || step.finished || now - kReportInterval >= reported_at_) {
    record({.kind = Message::Kind::kReport, .text = serialise(runner_->report())});
    reported_at_ = now;
  }
  record({.kind = Message::Kind::kStep, .text = serialise(step)});
  return step.has_more;
}

void Job::save() {
  const auto send = [&](std::string& piece) {
    answer({.kind = Message::Kind::kState, .text = std::exchange(piece, {})});
  };
  std::string bytes;
  engine::Archive(&bytes, send)(*runner_);
  send(bytes);
  answer({Message::Kind::kDone, static_cast<int64_t>(runner_->memory_bytes())});
}

void Job::reject(engine::Time instant, const engine::Fields& fields, const engine::Batch& row,
                 const engine::Failure& failure, int64_t count) {
  Rejection rejection{{}, {}, failure.sqlstate, failure.message};
  for (const engine::Field& field : fields) {
    rejection.names.push_back(field.name);
    rejection.types.push_back(field.type.sql.oid);
  }
  record({Message::Kind::kReject, count, instant, row, serialise(rejection)});
}

void Job::poll() {
  pg::check_for_interrupts();
  pg::Fiber::offer_pause();
}

void Job::record(Message message) {
  unconsumed_ += message.weight = message.bytes();
  answer(std::move(message));
}

void Job::answer(Message message) {
  message.job = id_;
  channel_.send(message);
}

}  // namespace dsms::runtime::crew
