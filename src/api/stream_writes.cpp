#include "api/stream_writes.hpp"

#include "pg/background.hpp"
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

// One statement's rows for one stream.
class Insertion {
 public:
  explicit Insertion(Relation table)
      : stream_(pg::find_stream(RelationGetRelid(table)).value_or(pg::StreamEntry{})),
        gate_(runtime::own_gate(stream_)) {
    TupleDesc columns = RelationGetDescr(table);
    for (int place = 0; place < columns->natts; ++place) {
      const FormData_pg_attribute* column = TupleDescAttr(columns, place);
      if (column->attisdropped || (is_by_arrival() && column->attnum == stream_.time_column)) continue;
      attributes_.push_back({column->attnum, column->atttypid});
      places_.push_back(place);
    }
    has_constraints_ = columns->constr != nullptr && (columns->constr->has_not_null || columns->constr->num_check > 0);
  }

  // The executor leaves a foreign table's constraints to its wrapper.
  bool has_constraints() const { return has_constraints_; }

  void add(const TupleTableSlot& row) {
    const int time_place = stream_.time_column - 1;
    const Time time = is_by_arrival() ? now_ : DatumGetInt64(row.tts_values[time_place]);
    if (!is_by_arrival() && (row.tts_isnull[time_place] || !engine::is_finite(time)))
      refuse_time(row.tts_isnull[time_place]);
    if (time > now_ + stream_.max_lead) check_lead(stream_, time, now_ = pg::now());
    runtime::check_admission(gate_, stream_, time, now_);
    runtime::log_stream_row(stream_, attributes_, {row.tts_values, row.tts_isnull, places_}, time);
  }

 private:
  bool is_by_arrival() const { return stream_.kind == pg::StreamKind::kArrivalTime; }

  [[noreturn]] void refuse_time(bool is_null) const {
    throw pg::Error(is_null ? ERRCODE_NOT_NULL_VIOLATION : ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
                    fmt::format("the time of a row in stream \"{}\" cannot be {}", pg::name_of(stream_.relation),
                                is_null ? "null" : "infinite"));
  }

  pg::StreamEntry stream_;
  runtime::StreamClock gate_;
  Time now_ = pg::now();
  std::vector<runtime::Chunk::Attribute> attributes_;
  std::vector<int> places_;
  bool has_constraints_ = false;
};

TupleTableSlot* insert(EState* executor, ResultRelInfo* target, TupleTableSlot* row, TupleTableSlot* /*plan_row*/) {
  if (target->ri_FdwState == nullptr) {
    target->ri_FdwState =
        pg::entry([&] { return pg::make_in<Insertion>(executor->es_query_cxt, target->ri_RelationDesc); });
  }
  auto* insertion = static_cast<Insertion*>(target->ri_FdwState);
  if (insertion->has_constraints()) ExecConstraints(target, row, executor);
  slot_getallattrs(row);
  MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor));
  pg::entry([&] { insertion->add(*row); });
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
