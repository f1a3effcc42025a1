#include "api/stream_writes.hpp"

#include <algorithm>
#include <map>

#include "api/copy_reader.hpp"
#include "pg/background.hpp"
#include "pg/catalog_age.hpp"
#include "pg/memory_context.hpp"
#include "pg/values.hpp"
#include "runtime/input/writer.hpp"

extern "C" {
#include <executor/executor.h>
#include <foreign/fdwapi.h>
#include <utils/rel.h>
}

namespace dsms::api {

namespace {

using engine::Time;

// What the catalogs say of a stream, as a writer needs it.
struct StreamLayout {
  explicit StreamLayout(Relation table) : stream(pg::find_stream(RelationGetRelid(table)).value_or(pg::StreamEntry{})) {
    TupleDesc columns = RelationGetDescr(table);
    for (int place = 0; place < columns->natts; ++place) {
      const FormData_pg_attribute* column = TupleDescAttr(columns, place);
      if (column->attisdropped || (is_by_arrival() && column->attnum == stream.time_column)) continue;
      if (column->attnum == stream.time_column) time_position = places.size();
      if (column->attnotnull) required.push_back(places.size());
      attributes.push_back({column->attnum, column->atttypid});
      places.push_back(place);
      has_generated |= column->attgenerated != 0;
    }
    has_checks = columns->constr != nullptr && columns->constr->num_check > 0;
    has_constraints = has_checks || (columns->constr != nullptr && columns->constr->has_not_null);
  }

  bool is_by_arrival() const { return stream.kind == pg::StreamKind::kArrivalTime; }

  pg::StreamEntry stream;
  std::vector<runtime::Chunk::Attribute> attributes;
  std::vector<int> places;
  size_t time_position = 0;    // among the attributes, unless it goes by arrival
  engine::Positions required;  // those that are NOT NULL
  bool has_checks = false;
  bool has_constraints = false;
  bool has_generated = false;  // besides the time of arrival
};

std::shared_ptr<const StreamLayout> layout_of(Relation table) {
  static std::map<Oid, std::shared_ptr<const StreamLayout>> known;
  static uint64_t known_at = 0;
  if (std::exchange(known_at, pg::catalog_age()) != pg::catalog_age()) known.clear();
  std::shared_ptr<const StreamLayout>& layout = known[RelationGetRelid(table)];
  if (!layout) layout = std::make_shared<const StreamLayout>(table);
  return layout;
}

// One statement's rows for one stream.
class Insertion {
 public:
  Insertion(EState* executor, ResultRelInfo* target)
      : executor_(executor), target_(target), layout_(layout_of(target->ri_RelationDesc)) {}

  // The executor leaves a foreign table's constraints to its wrapper.
  void check(TupleTableSlot* row) const {
    if (layout_->has_constraints) ExecConstraints(target_, row, executor_);
  }

  void add(TupleTableSlot* row) {
    const int place = stream_.time_column - 1;
    const Time time = admit(DatumGetInt64(row->tts_values[place]), row->tts_isnull[place]);
    if (std::exchange(is_first_, false) && !layout_->has_generated) {
      std::optional<CopyReader> copy = CopyReader::take_over(executor_, target_, layout_->places);
      if (copy) return pg::call([&] { add_rest_of_copy(*copy, row, time); });
    }
    runtime::log_stream_row(stream_, layout_->attributes, {row->tts_values, row->tts_isnull, layout_->places}, time);
  }

 private:
  // Returns the row's time, which is that of arrival unless the stream has its own.
  Time admit(Time time, bool is_null) {
    if (layout_->is_by_arrival()) {
      time = now_;
    } else if (is_null || !engine::is_finite(time)) {
      refuse_time(is_null);
    }
    if (time > now_ + stream_.max_lead && !is_capture_) check_lead(stream_, time, now_ = pg::now());
    runtime::check_admission(gate_, stream_, time, now_);
    return time;
  }

  // With the first row, which `slot` has. Users' functions may write to streams meanwhile, so the rows are kept apart.
  void add_rest_of_copy(CopyReader& copy, TupleTableSlot* slot, Time first_time) {
    copied_ = runtime::gather_rows(layout_->attributes);
    copied_.builder->add(slot->tts_values, slot->tts_isnull, layout_->places);
    copied_.earliest = copied_.latest = first_time;
    for (ExecClearTuple(slot); copy.next(*copied_.builder, slot);) {
      check_copied_row(slot);
      if (!copied_.builder->full()) continue;
      runtime::log_stream_rows(stream_, copied_);
      copied_ = runtime::gather_rows(layout_->attributes);
    }
    if (copied_.builder->size() > 0) runtime::log_stream_rows(stream_, copied_);
    ExecStoreAllNullTuple(slot);
  }

  void check_copied_row(TupleTableSlot* slot) {
    const runtime::ChunkBuilder& rows = *copied_.builder;
    const size_t row = rows.size() - 1;
    const auto is_null = [&](size_t position) { return rows.column(position).is_null(row); };
    if (layout_->has_checks || std::ranges::any_of(layout_->required, is_null)) {
      ResetPerTupleExprContext(executor_);
      ExecStoreAllNullTuple(slot);
      for (size_t i = 0; i < layout_->places.size(); ++i) {
        slot->tts_isnull[layout_->places[i]] = is_null(i);
        if (!is_null(i)) slot->tts_values[layout_->places[i]] = rows.load(i, row);
      }
      check(slot);
      ExecClearTuple(slot);
    }
    const size_t position = layout_->time_position;
    const Time time =
        layout_->is_by_arrival() ? now_ : admit(rows.column(position).values<Time>()[row], is_null(position));
    copied_.earliest = std::min(copied_.earliest, time);
    copied_.latest = std::max(copied_.latest, time);
  }

  [[noreturn]] void refuse_time(bool is_null) const {
    throw pg::Error(is_null ? ERRCODE_NOT_NULL_VIOLATION : ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
                    fmt::format("the time of a row in stream \"{}\" cannot be {}", pg::name_of(stream_.relation),
                                is_null ? "null" : "infinite"));
  }

  EState* executor_;
  ResultRelInfo* target_;
  std::shared_ptr<const StreamLayout> layout_;
  const pg::StreamEntry& stream_ = layout_->stream;
  runtime::StreamClock gate_ = runtime::own_gate(stream_);
  bool is_capture_ = runtime::sends_capture(stream_.relation);  // whose packets from the future are set aside
  Time now_ = pg::now();
  bool is_first_ = true;
  runtime::GatheredRows copied_;
};

TupleTableSlot* insert(EState* executor, ResultRelInfo* target, TupleTableSlot* row, TupleTableSlot* /*plan_row*/) {
  if (target->ri_FdwState == nullptr)
    target->ri_FdwState = pg::entry([&] { return pg::make_in<Insertion>(executor->es_query_cxt, executor, target); });
  auto* insertion = static_cast<Insertion*>(target->ri_FdwState);
  insertion->check(row);
  slot_getallattrs(row);
  MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor));
  pg::entry([&] { insertion->add(row); });
  MemoryContextSwitchTo(previous);
  return row;
}

// The time of arrival is generated as NULL, which each row has already. PostgreSQL would parse and plan that for every
// INSERT, so this process's description of the stream forgets it. The column still refuses values.
void begin_insert(ModifyTableState* /*node*/, ResultRelInfo* target, List* /*plan*/, int /*number*/, int /*flags*/) {
  TupleConstr* constraints = RelationGetDescr(target->ri_RelationDesc)->constr;
  if (constraints == nullptr || !constraints->has_generated_stored) return;
  if (!pg::entry([&] { return layout_of(target->ri_RelationDesc)->has_generated; }))
    RelationGetDescr(target->ri_RelationDesc)->constr->has_generated_stored = false;
}

}  // namespace

void add_write_callbacks(FdwRoutine& routine) {
  routine.BeginForeignModify = begin_insert;
  routine.ExecForeignInsert = insert;
}

void check_lead(const pg::StreamEntry& stream, Time time, Time now) {
  if (time <= now + stream.max_lead) return;
  throw pg::Error(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, fmt::format("time {} is too far in the future for stream \"{}\"",
                                                                   pg::time_text(time), pg::name_of(stream.relation)))
      .hint("Check the sender's clock and time zone, or raise the stream's max_lead.");
}

}  // namespace dsms::api
