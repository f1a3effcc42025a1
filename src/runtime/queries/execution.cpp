#include "runtime/queries/execution.hpp"

#include "runtime/cluster/layout.hpp"
#include "runtime/cluster/shipment.hpp"
#include "runtime/crew/crew.hpp"
#include "runtime/plan_shape.hpp"
#include "runtime/serial.hpp"
#include "runtime/settings.hpp"

namespace dsms::runtime {

namespace {

using engine::Batch;
using Kind = Event::Kind;

size_t memory_limit() { return std::min(max_query_memory(), max_memory()); }

std::unique_ptr<Sink> make_sink(const plan::Plan& plan) {
  if (is_node_half(plan)) return make_shipment_sink();
  const engine::Fields& fields = plan.root->fields;
  return plan.root->edge == plan::Edge::kStream ? make_stream_sink(fields) : make_relation_sink(fields);
}

}  // namespace

Execution::Execution(const pg::QueryEntry& query, plan::Plan plan, std::shared_ptr<Coverage> coverage,
                     Outlet::Forward forward)
    : query_(query),
      plan_(std::move(plan)),
      fingerprint_(runtime::fingerprint(query.definition, plan_)),
      coverage_(std::move(coverage)),
      outlet_(query, plan_.root->fields, make_sink(plan_), *coverage_, std::move(forward)) {
  for (size_t i = 0; i < plan_.inputs.size(); ++i) {
    const bool is_part = plan_.inputs[i].source.kind == plan::Source::Kind::kPart;
    columns_.push_back(is_part ? part_attributes(plan_, plan_.inputs[i]) : attributes_of(plan_.inputs[i]));
    if (plan_.inputs[i].source.kind == plan::Source::Kind::kTable) mirrors_.try_emplace(i, plan_.inputs[i]);
  }
}

size_t Execution::memory_bytes() const { return memory_.bytes() + (runner_ ? runner_->memory_bytes() : 0); }

void Execution::instantiate() {
  runner_ = nullptr;
  runner_ = crew::make_runner(crew::emptiest_place(), query_, plan_, outlet_);
  clocks_.assign(plan_.inputs.size(), engine::kBeginning);
  latest_rows_ = clocks_;
}

// The rows of other inputs that were waiting for that stream's clock never come out.
void Execution::note_waiting_rows(Oid reset_stream) {
  if (!runner_ || reset_stream == InvalidOid || plan_.inputs.size() - mirrors_.size() < 2) return;
  engine::Time latest = engine::kBeginning;
  for (size_t i = 0; i < plan_.inputs.size(); ++i) {
    if (plan_.inputs[i].source.relation != reset_stream) latest = std::max(latest, latest_rows_[i]);
  }
  if (latest == engine::kBeginning || latest < outlet_.clock()) return;
  outlet_.add_gap({outlet_.clock(), latest + 1, "one of the query's streams was reset", {}});
}

void Execution::restart(uint64_t run) {
  outlet_.restart(run);
  coverage_->restart();
  archives_.clear();
  instantiate();
  limit_memory();
  for (auto& [input, mirror] : mirrors_) mirror.scan(table_consumer(input));
}

std::vector<Chunk::Attribute> Execution::columns_of(Oid source) const {
  const size_t input = input_of(source);
  return input < columns_.size() ? columns_[input] : std::vector<Chunk::Attribute>();
}

void Execution::limit_memory() {
  const size_t limit = memory_limit();
  const size_t in_dataflow = memory_bytes() - memory_.bytes();
  memory_.set_limit(limit - std::min(limit, in_dataflow));
  if (runner_) runner_->limit_memory(limit, limit - std::min(limit, memory_.bytes()));
}

void Execution::begin_turn() {
  coverage_->forget_gaps();
  limit_memory();
}

engine::BatchConsumer Execution::table_consumer(size_t input) {
  return [this, input](const Batch& rows) {
    if (runner_) runner_->change_table(input, rows);
  };
}

bool Execution::read_table(const Inbox& inbox, const Epoch& epoch) {
  if (inbox.front().kind != Kind::kTableReload) return true;
  const auto mirror = mirrors_.find(input_of(inbox.front().source));
  return mirror == mirrors_.end() || mirror->second.reload(epoch, inbox, table_consumer(mirror->first));
}

void Execution::enable_preview() {
  if (runner_ && plan_.root->edge == plan::Edge::kRelation) runner_->enable_preview();
}

// The step can only be a preview, which the reader must have before it hears of the clock.
void Execution::subscribe(Oid reader) {
  enable_preview();
  bool had_rows = false;
  do {
    step(had_rows);
  } while (runner_ && runner_->is_ahead());
  outlet_.subscribe(reader);
}

void Execution::take(const Event& event) {
  apply(event);
  if (runner_) runner_->run_ahead();
}

void Execution::apply(const Event& event) {
  if (event.kind == Kind::kRestart) {
    note_waiting_rows(event.source);
    return restart(event.time);
  }
  if (event.kind == Kind::kSubscribe) return subscribe(event.source);
  for (size_t input = 0; runner_ && event.source == plan::kAllParts && input < plan_.inputs.size(); ++input) {
    if (plan_.inputs[input].source.kind == plan::Source::Kind::kPart) feed(input, event);
  }
  if (event.kind == Kind::kArchives) archives_ = event.archives;
  const size_t input = input_of(event.source);
  if (const auto mirror = mirrors_.find(input); mirror != mirrors_.end()) {
    if (event.kind == Kind::kTableChange) mirror->second.change(*event.chunk, table_consumer(input));
  } else if (runner_ && input < plan_.inputs.size()) {
    feed(input, event);
  }
}

void Execution::feed(size_t input, const Event& event) {
  engine::Feed& feed = runner_->feed(input);
  if (event.kind == Kind::kRouted && clocks_[input] != engine::kNever) {
    feed.begin(event.earliest);
    if (event.chunk) this->feed(input, {Kind::kRows, event.source, event.time, event.chunk});
    return this->feed(input, {Kind::kClock, event.source, event.clock});
  }
  if (event.kind == Kind::kBegin && clocks_[input] == engine::kBeginning) coverage_->start_at(event.time);
  if (event.kind == Kind::kFinish)
    coverage_->end_at(engine::shifted(engine::round_down(event.time, plan_.tick), plan_.tick));
  if (event.kind == Kind::kBegin) feed.begin(std::max(event.time, clocks_[input]));
  if (event.kind == Kind::kClock && event.time > clocks_[input]) feed.advance(clocks_[input] = event.time);
  if (event.kind == Kind::kFinish && std::exchange(clocks_[input], engine::kNever) != engine::kNever)
    feed.finish(event.time);
  if (event.kind != Kind::kRows || clocks_[input] == engine::kNever) return;
  if (const std::optional<Batch> rows = event.chunk->project(columns_[input])) {
    latest_rows_[input] = std::max(latest_rows_[input], event.time);
    feed.push(*rows);
  } else {
    outlet_.add_gap(gap_of(*event.chunk, "the rows lack a column that the query reads"));
  }
}

// From the stream that is furthest behind, so that no other's rows pile up.
bool Execution::feed_from_archives() {
  std::erase_if(archives_, [&](const ArchiveCursor& cursor) { return input_of(cursor.stream) == plan_.inputs.size(); });
  if (archives_.empty()) return false;
  const auto cursor =
      std::ranges::min_element(archives_, {}, [&](const ArchiveCursor& c) { return clocks_[input_of(c.stream)]; });
  const std::optional<ArchiveCursor::Piece> piece = cursor->next();
  if (!piece) {
    archives_.erase(cursor);
    return true;
  }
  const Chunk& chunk = piece->chunk;
  const std::span<const engine::Time> times = chunk.times(plan::kRowTime);
  const Chunk rows =
      chunk.select(engine::rows_where(chunk.rows.size(), [&](size_t row) { return times[row] >= cursor->from; }));
  feed(input_of(cursor->stream), {Kind::kClock, cursor->stream, piece->clock});
  feed(input_of(cursor->stream),
       {Kind::kRows, cursor->stream, std::ranges::max(times), std::make_shared<const Chunk>(rows)});
  return true;
}

bool Execution::step(bool& had_rows) {
  if (!runner_) return false;
  const bool stepped = runner_->step() || feed_from_archives();
  // An instant goes into the outbox whole or not at all.
  lift_memory_limit();
  had_rows |= outlet_.release();
  if (memory_bytes() > memory_limit()) throw engine::MemoryLimitExceeded();
  limit_memory();
  if (runner_->finished()) abandon();
  return stepped;
}

void Execution::move_to(size_t place) {
  std::unique_ptr<Runner> moved = crew::make_runner(place, query_, plan_, outlet_);
  if (moved->place() == runner_->place()) return;
  lift_memory_limit();
  engine::Archive{serialise(*runner_)}(*moved);
  runner_ = std::move(moved);
  if (outlet_.has_readers()) enable_preview();
}

void Execution::abandon() {
  last_report_ = report();
  last_report_.waiting_for.reset();
  runner_ = nullptr;
  outlet_.drop_staged();
  lift_memory_limit();
}

bool Execution::persist(engine::Archive& archive) {
  if (archive.exchange(fingerprint_) != fingerprint_) return false;
  lift_memory_limit();
  archive(outlet_, *coverage_, archives_);
  for (auto& [input, mirror] : mirrors_) archive(mirror);
  if (!archive.exchange(runner_ != nullptr)) return true;
  if (archive.restoring()) instantiate();
  archive(clocks_, latest_rows_, *runner_);
  if (outlet_.has_readers()) enable_preview();
  return true;
}

}  // namespace dsms::runtime
