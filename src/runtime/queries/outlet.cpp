#include "runtime/queries/outlet.hpp"

#include <algorithm>

#include "engine/expression/fields.hpp"
#include "engine/operator/output.hpp"
#include "pg/fiber.hpp"
#include "pg/guard.hpp"
#include "pg/values.hpp"
#include "plan/node.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <commands/async.h>
#include <miscadmin.h>
#include <utils/acl.h>
}

namespace dsms::runtime {

using engine::Batch;
using engine::Time;
using Kind = Event::Kind;

Outlet::Outlet(const pg::QueryEntry& query, const engine::Fields& fields, std::unique_ptr<Sink> sink,
               Coverage& coverage, Forward forward)
    : output_(query.output),
      inputs_(query.inputs),
      attributes_{{plan::kRowTime, TIMESTAMPTZOID}},
      sink_(std::move(sink)),
      coverage_(coverage),
      forward_(std::move(forward)),
      preview_(engine::types_of(fields), engine::Sameness::kIdentical) {
  for (const engine::Field& field : fields)
    attributes_.push_back({static_cast<int>(attributes_.size()), field.type.sql.oid});
}

void Outlet::begin(Time first) {
  first_ = std::min(first_, first);
  coverage_.start_at(first_);
  staged_.push_back({Kind::kBegin, output_, first});
}

Event Outlet::rows_at(Time time, const Batch& rows) const {
  return {Kind::kRows, output_, time, std::make_shared<const Chunk>(attributes_, engine::after_instant(time, rows))};
}

void Outlet::push(const Batch& rows) {
  if (rows.empty()) return;
  if (first_ == engine::kNever) {
    engine::Positions values = engine::all_positions(rows.width());
    values.erase(values.begin());
    const Batch changes = rows.project(values);
    preview_.add(changes);
    staged_.push_back(rows_at(engine::kBeginning, changes));
    return;
  }
  const Time instant = rows.column(0).values<Time>()[rows.size() - 1];
  staged_.push_back({Kind::kRows, output_, instant, std::make_shared<const Chunk>(attributes_, rows)});
}

// A failed row may have columns that a view hides from the query's owner.
bool Outlet::may_show_rows() const {
  return std::ranges::all_of(
      inputs_, [](Oid input) { return pg::call(pg_class_aclcheck, input, GetUserId(), ACL_SELECT) == ACLCHECK_OK; });
}

void Outlet::reject(Time instant, const engine::Fields& fields, const Batch& row, const engine::Failure& failure,
                    int64_t count) {
  // Older rows would only be deleted as they were written, so they are just counted.
  if (rejected_.size() == 2 * kRejectedSample) {
    const auto last_dropped = rejected_.begin() + kRejectedSample;
    for (auto older = rejected_.begin(); older != last_dropped; ++older) last_dropped->row.count += older->row.count;
    rejected_.erase(rejected_.begin(), last_dropped);
  }
  std::vector<std::string> names;
  std::vector<Oid> types;
  for (const engine::Field& field : fields) {
    names.push_back(field.name);
    types.push_back(field.type.sql.oid);
  }
  const std::string json = row.empty() || !may_show_rows() ? "" : row_as_json(row, 0, names, types);
  rejected_.push_back({run_, {instant, failure.sqlstate, failure.message, json, count}});
}

void Outlet::skip(Time from, Time to) { gaps_.push_back({from, to, kSkipped, {}}); }

void Outlet::poll() {
  pg::check_for_interrupts();
  pg::Fiber::offer_pause();
}

void Outlet::take(const Event& event) {
  if (event.kind == Kind::kClock) clock_ = event.time;
  if (event.kind == Kind::kFinish) last_ = event.time;
  // The last run's relation stays in the table until this run has one.
  const bool has_rows = event.kind == Kind::kRows && event.time != engine::kBeginning;
  const bool evaluated = has_rows || (first_ != engine::kNever && (clock_ > first_ || last_));
  if (evaluated && !std::exchange(evaluated_, true)) {
    sink_->start_over();
    if (!preview_.empty()) sink_->add(run_, rows_at(first_, preview_.take()).chunk->rows);
  }
  if (has_rows) sink_->add(run_, event.chunk->rows);
  if (event.kind != Kind::kRows) sink_->advance(first_, clock_, last_.has_value());
}

bool Outlet::release() {
  bool had_rows = false;
  for (const Event& event : std::exchange(staged_, {})) {
    take(event);
    had_rows |= event.kind == Kind::kRows;
    for (const Oid reader : readers_) forward_(reader, event);
  }
  return had_rows;
}

void Outlet::restart(uint64_t run) {
  staged_.clear();
  readers_.clear();
  preview_.clear();
  run_ = run;
  ++changes_;
  first_ = engine::kNever;
  clock_ = engine::kBeginning;
  last_.reset();
  evaluated_ = false;
}

void Outlet::subscribe(Oid reader) {
  if (std::ranges::find(readers_, reader) == readers_.end()) readers_.push_back(reader);
  preview_.scan([&](const Batch& rows) { forward_(reader, rows_at(engine::kBeginning, rows)); });
  if (first_ != engine::kNever) {
    const Time now = last_.value_or(std::max(first_, clock_));
    forward_(reader, {Kind::kBegin, output_, now});
    if (evaluated_) sink_->scan([&](const Batch& rows) { forward_(reader, rows_at(now, rows)); });
  }
  forward_(reader, {last_ ? Kind::kFinish : Kind::kClock, output_, last_.value_or(clock_)});
  ++changes_;
}

bool Outlet::is_closed(const Rejected& rejected) const {
  return rejected.run < run_ || rejected.row.time < clock_ || last_;
}

bool Outlet::has_unwritten() const {
  return sink_->has_unwritten() || !gaps_.empty() || (!rejected_.empty() && is_closed(rejected_.front()));
}

void Outlet::write(const pg::QueryEntry& query, Progress& progress) {
  const Progress before = progress;
  if (sink_->has_unwritten()) {
    sink_->write(query, progress);
    const bool changed = !query.is_stream || progress.rows_written != before.rows_written;
    if (query.notify && changed) pg::call(Async_Notify, pg::name_of(output_).c_str(), "");
  }
  std::vector<RejectedRow> rows;
  for (const Rejected& rejected : rejected_) {
    const Mark mark{rejected.run, rejected.row.time};
    if (!is_closed(rejected) || mark <= before.reported) continue;
    rows.push_back(rejected.row);
    progress.reported = std::max(progress.reported, mark);
    progress.rows_rejected += rejected.row.count;
  }
  record_rejected(output_, rows, true);
  for (const Gap& gap : gaps_) record_gap(output_, gap);
}

void Outlet::confirm() {
  if (sink_->has_unwritten()) sink_->confirm();
  std::erase_if(rejected_, [&](const Rejected& rejected) { return is_closed(rejected); });
  gaps_.clear();
}

void Outlet::persist(engine::Archive& archive) {
  archive(*sink_, preview_, readers_, rejected_, gaps_, run_, changes_, first_, clock_, last_, evaluated_);
  // A reader that has had nothing but clocks was not saved, and so may be further back.
  if (archive.restoring() && !last_) advance(clock_);
}

}  // namespace dsms::runtime
