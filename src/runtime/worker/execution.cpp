#include "runtime/worker/execution.hpp"

#include "runtime/settings.hpp"

namespace dsms::runtime {

namespace {

using engine::Batch;
using Kind = Event::Kind;

// Names are left out, since a rename changes no state.
std::string fingerprint(const plan::Plan& plan) {
  std::string text = std::to_string(plan.tick);
  for (const plan::OperatorDescription& step : plan::describe(plan)) text += fmt::format(";{} {}", step.depth, step.name);
  for (const plan::Input& input : plan.inputs) {
    for (const int column : input.columns) text += fmt::format(";{}.{}", input.source.relation, column);
  }
  return text;
}

}  // namespace

Execution::Execution(const pg::QueryEntry& query, plan::Plan plan, Outlet::Forward forward)
    : plan_(std::move(plan)), outlet_(query, plan_.root->fields, std::move(forward)) {
  for (size_t i = 0; i < plan_.inputs.size(); ++i) {
    if (plan_.inputs[i].source.kind == plan::Source::Kind::kTable) mirrors_.try_emplace(i, plan_.inputs[i]);
  }
}

size_t Execution::memory_bytes() const { return memory_.bytes() + (dataflow_ ? dataflow_->memory().bytes() : 0); }

void Execution::instantiate() {
  dataflow_ = nullptr;
  dataflow_ = plan::instantiate(plan_, outlet_);
  clocks_.assign(plan_.inputs.size(), engine::kBeginning);
}

void Execution::restart(uint64_t run) {
  outlet_.restart(run);
  instantiate();
  for (auto& [input, mirror] : mirrors_) {
    mirror.scan([&, input = input](const Batch& rows) { dataflow_->change_table(input, rows); });
  }
}

bool Execution::take(const Inbox& inbox, const Epoch& epoch) {
  const Event& event = inbox.front();
  if (event.kind == Kind::kRestart) restart(event.time);
  if (event.kind == Kind::kSubscribe) outlet_.subscribe(event.source);
  if (event.kind == Kind::kRestart || event.kind == Kind::kSubscribe) return true;

  const auto found = std::ranges::find(plan_.inputs, event.source, [](const plan::Input& input) { return input.source.relation; });
  if (found == plan_.inputs.end()) return true;
  const size_t input = found - plan_.inputs.begin();
  const auto change = [&](const Batch& rows) {
    if (dataflow_) dataflow_->change_table(input, rows);
  };
  if (event.kind == Kind::kTableReload) return mirrors_.at(input).reload(epoch, inbox, change);
  if (event.kind == Kind::kTableChange) {
    mirrors_.at(input).change(*event.chunk, change);
  } else if (dataflow_) {
    feed(input, event);
  }
  return true;
}

void Execution::feed(size_t input, const Event& event) {
  engine::Feed& feed = dataflow_->feed(input);
  if (event.kind == Kind::kBegin) feed.begin(std::max(event.time, clocks_[input]));
  if (event.kind == Kind::kClock && event.time > clocks_[input]) feed.advance(clocks_[input] = event.time);
  if (event.kind == Kind::kFinish && std::exchange(clocks_[input], engine::kNever) != engine::kNever) feed.finish(event.time);
  if (event.kind != Kind::kRows || clocks_[input] == engine::kNever) return;
  if (const std::optional<Batch> rows = event.chunk->project(plan_.inputs[input].columns)) {
    feed.push(*rows);
  } else {
    outlet_.add_gap(gap_of(*event.chunk, "packets were decoded before the query asked for its columns"));
  }
}

bool Execution::step(bool& had_rows) {
  if (!dataflow_) return false;
  const size_t limit = max_query_memory();
  dataflow_->memory().set_limit(limit - std::min(limit, memory_.bytes()));
  const bool stepped = dataflow_->step();
  // An instant goes into the outbox whole or not at all.
  memory_.set_limit(std::numeric_limits<size_t>::max());
  had_rows |= outlet_.release();
  if (memory_bytes() > limit) throw engine::MemoryLimitExceeded();
  memory_.set_limit(limit - dataflow_->memory().bytes());
  if (dataflow_->finished()) abandon();
  return stepped;
}

void Execution::abandon() {
  last_statistics_ = statistics();
  dataflow_ = nullptr;
  memory_.set_limit(std::numeric_limits<size_t>::max());
}

bool Execution::persist(engine::Archive& archive) {
  const std::string current = fingerprint(plan_);
  if (archive.exchange(current) != current) return false;
  archive(outlet_);
  for (auto& [input, mirror] : mirrors_) archive(mirror);
  if (!archive.exchange(dataflow_ != nullptr)) return true;
  if (archive.restoring()) instantiate();
  archive(clocks_, *dataflow_);
  return true;
}

}  // namespace dsms::runtime
