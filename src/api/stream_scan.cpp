#include "api/stream_scan.hpp"

#include "api/waiting.hpp"
#include "pg/memory_context.hpp"
#include "pg/version.hpp"
#include "runtime/input/archive.hpp"
#include "runtime/shared/recent_rows.hpp"

extern "C" {
#include <access/stratnum.h>
#include <access/sysattr.h>
#include <catalog/pg_type_d.h>
#include <executor/executor.h>
#include <foreign/fdwapi.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/planmain.h>
#include <optimizer/restrictinfo.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
#include <utils/typcache.h>
}

namespace dsms::api {

namespace {

using runtime::Chunk;

class StreamScan {
 public:
  explicit StreamScan(ForeignScanState* node)
      : node_(node),
        stream_(pg::find_stream(RelationGetRelid(node->ss.ss_currentRelation)).value_or(pg::StreamEntry{})) {
    wait_for_status();
    if (stream_.archive) {
      archive_ = {stream_.relation, 0, runtime::archive_end(stream_.relation)};
      find_bounds();
    } else {
      recent_ = runtime::read_recent_rows(stream_.relation);
    }
  }

  void rewind() {
    next_chunk_ = 0;
    archive_.next_row = 0;
    chunk_ = {};
  }

  // Returns false after the last row.
  bool has_row() {
    while (row_ >= chunk_.rows.size()) {
      std::optional<Chunk> next = next_chunk();
      if (!next) return false;
      open(std::move(*next));
    }
    return true;
  }

  bool has_row_at_hand() const { return row_ < chunk_.rows.size(); }

  // It may raise an error, and holds no object that has a destructor.
  void load_row(TupleTableSlot* slot) {
    std::fill_n(slot->tts_isnull, slot->tts_tupleDescriptor->natts, true);
    for (const Reader& reader : readers_) {
      if (reader.column->is_null(row_)) continue;
      slot->tts_values[reader.place] = reader.converter.load(*reader.column, row_);
      slot->tts_isnull[reader.place] = false;
    }
    ++row_;
    ExecStoreVirtualTuple(slot);
  }

 private:
  struct Reader {
    int place;
    const engine::Column* column;
    pg::Converter converter;
  };

  const ForeignScan& plan() const { return *castNode(ForeignScan, node_->ss.ps.plan); }

  // Conditions such as `ts > now() - interval '1 hour'` spare reading the rest of the archive.
  void find_bounds() {
    const Oid family = pg::call(lookup_type_cache, TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    for (const OpExpr* test : pg::Elements<OpExpr>(plan().scan.plan.qual)) {
      if (!IsA(test, OpExpr) || list_length(test->args) != 2) continue;
      const auto* column = static_cast<const Var*>(linitial(test->args));
      Node* bound = static_cast<Node*>(lsecond(test->args));
      const int strategy = pg::call(get_op_opfamily_strategy, test->opno, family);
      if (strategy == 0 || !IsA(column, Var) || column->varattno != stream_.time_column) continue;
      const auto* value = reinterpret_cast<const Const*>(pg::call([&] {
        PlannerGlobal global{};
        PlannerInfo planner{};
        planner.glob = &global;
        return estimate_expression_value(&planner, bound);
      }));
      if (!IsA(value, Const) || value->consttype != TIMESTAMPTZOID || value->constisnull) continue;
      if (strategy >= BTEqualStrategyNumber) archive_.from = std::max(archive_.from, DatumGetInt64(value->constvalue));
      if (strategy <= BTEqualStrategyNumber) archive_.to = std::min(archive_.to, DatumGetInt64(value->constvalue));
    }
  }

  std::optional<Chunk> next_chunk() {
    if (!stream_.archive)
      return next_chunk_ < std::ssize(recent_) ? std::optional(recent_[next_chunk_++]) : std::nullopt;
    auto piece = archive_.next();
    return piece ? std::optional(std::move(piece->chunk)) : std::nullopt;
  }

  // A column that was added, or given another type, after the rows came is NULL in them.
  void open(Chunk chunk) {
    chunk_ = std::move(chunk);
    row_ = 0;
    readers_.clear();
    TupleDesc columns = RelationGetDescr(node_->ss.ss_currentRelation);
    for (size_t i = 0; i < chunk_.attributes.size(); ++i) {
      const auto [number, type] = chunk_.attributes[i];
      if (number < 1 || number > columns->natts || TupleDescAttr(columns, number - 1)->atttypid != type) continue;
      if (!list_member_int(plan().fdw_private, number) && !list_member_int(plan().fdw_private, InvalidAttrNumber))
        continue;
      readers_.push_back({number - 1, &chunk_.rows.column(i), pg::Converter(type)});
    }
  }

  ForeignScanState* node_;
  pg::StreamEntry stream_;
  std::vector<Chunk> recent_;
  runtime::ArchiveCursor archive_;
  int64_t next_chunk_ = 0;
  Chunk chunk_;
  std::vector<Reader> readers_;
  size_t row_ = 0;
};

void estimate_size(PlannerInfo* planner, RelOptInfo* stream, Oid /*relation*/) {
  stream->tuples = runtime::kRecentRows;
  stream->rows =
      clamp_row_est(stream->tuples * clauselist_selectivity(planner, stream->baserestrictinfo, 0, JOIN_INNER, nullptr));
}

void add_scan_path(PlannerInfo* planner, RelOptInfo* stream, Oid /*relation*/) {
  const Cost cost = stream->tuples * cpu_tuple_cost;
  add_path(stream, &pg::plain_foreign_path(planner, stream, cost)->path);
}

// The plan's private list has the numbers of the columns that are read.
ForeignScan* plan_scan(PlannerInfo* /*planner*/, RelOptInfo* stream, Oid /*relation*/, ForeignPath* /*path*/,
                       List* targets, List* conditions, Plan* outer) {
  conditions = extract_actual_clauses(conditions, false);
  Bitmapset* read = nullptr;
  pull_varattnos(reinterpret_cast<Node*>(list_concat_copy(stream->reltarget->exprs, conditions)), stream->relid, &read);
  List* numbers = NIL;
  for (int member = -1; (member = bms_next_member(read, member)) >= 0;) {
    numbers = lappend_int(numbers, member + FirstLowInvalidHeapAttributeNumber);
  }
  return make_foreignscan(targets, conditions, stream->relid, NIL, numbers, NIL, NIL, outer);
}

TupleTableSlot* next_row(ForeignScanState* node) {
  if (node->fdw_state == nullptr) {
    node->fdw_state = pg::entry([&] { return pg::make_in<StreamScan>(node->ss.ps.state->es_query_cxt, node); });
  }
  auto* scan = static_cast<StreamScan*>(node->fdw_state);
  TupleTableSlot* slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
  if (scan->has_row_at_hand() || pg::entry([&] { return scan->has_row(); })) scan->load_row(slot);
  return slot;
}

}  // namespace

void add_scan_callbacks(FdwRoutine& routine) {
  routine.GetForeignRelSize = estimate_size;
  routine.GetForeignPaths = add_scan_path;
  routine.GetForeignPlan = plan_scan;
  routine.BeginForeignScan = [](ForeignScanState* /*node*/, int /*flags*/) {};
  routine.IterateForeignScan = next_row;
  routine.ReScanForeignScan = [](ForeignScanState* node) {
    if (node->fdw_state != nullptr) static_cast<StreamScan*>(node->fdw_state)->rewind();
  };
  routine.EndForeignScan = [](ForeignScanState* /*node*/) {};
}

}  // namespace dsms::api
