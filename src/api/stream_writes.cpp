#include "api/stream_writes.hpp"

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
      attributes.push_back({column->attnum, column->atttypid});
      places.push_back(place);
      has_generated |= column->attgenerated != 0;
    }
    has_constraints = columns->constr != nullptr && (columns->constr->has_not_null || columns->constr->num_check > 0);
  }

  bool is_by_arrival() const { return stream.kind == pg::StreamKind::kArrivalTime; }

  pg::StreamEntry stream;
  std::vector<runtime::Chunk::Attribute> attributes;
  std::vector<int> places;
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

  void add(const TupleTableSlot& row) {
    const int time_place = stream_.time_column - 1;
    const Time time = layout_->is_by_arrival() ? now_ : DatumGetInt64(row.tts_values[time_place]);
    if (!layout_->is_by_arrival() && (row.tts_isnull[time_place] || !engine::is_finite(time)))
      refuse_time(row.tts_isnull[time_place]);
    if (time > now_ + stream_.max_lead && !is_capture_) check_lead(stream_, time, now_ = pg::now());
    runtime::check_admission(gate_, stream_, time, now_);
    runtime::log_stream_row(stream_, layout_->attributes, {row.tts_values, row.tts_isnull, layout_->places}, time);
  }

  // If the first row, which `slot` has, came from a COPY. Columns that it leaves out stay NULL.
  void take_rest_of_copy(TupleTableSlot* slot) {
    std::optional<CopyReader> copy = layout_->has_generated ? std::nullopt : CopyReader::take_over(executor_, target_);
    if (!copy) return;
    pg::call([&] {
      for (ExecClearTuple(slot); copy->next(slot->tts_values, slot->tts_isnull); ExecClearTuple(slot)) {
        check(ExecStoreVirtualTuple(slot));
        add(*slot);
      }
      ExecStoreAllNullTuple(slot);
    });
  }

 private:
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
};

TupleTableSlot* insert(EState* executor, ResultRelInfo* target, TupleTableSlot* row, TupleTableSlot* /*plan_row*/) {
  const bool is_first = target->ri_FdwState == nullptr;
  if (is_first)
    target->ri_FdwState = pg::entry([&] { return pg::make_in<Insertion>(executor->es_query_cxt, executor, target); });
  auto* insertion = static_cast<Insertion*>(target->ri_FdwState);
  insertion->check(row);
  slot_getallattrs(row);
  MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor));
  pg::entry([&] {
    insertion->add(*row);
    if (is_first) insertion->take_rest_of_copy(row);
  });
  MemoryContextSwitchTo(previous);
  return row;
}

}  // namespace

void add_write_callbacks(FdwRoutine& routine) { routine.ExecForeignInsert = insert; }

void check_lead(const pg::StreamEntry& stream, Time time, Time now) {
  if (time <= now + stream.max_lead) return;
  throw pg::Error(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, fmt::format("time {} is too far in the future for stream \"{}\"",
                                                                   pg::time_text(time), pg::name_of(stream.relation)))
      .hint("Check the sender's clock and time zone, or raise the stream's max_lead.");
}

}  // namespace dsms::api
