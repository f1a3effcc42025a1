#include "runtime/output/output_table.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "pg/sql.hpp"
#include "pg/version.hpp"
#include "runtime/output/instant_index.hpp"
#include "runtime/output/page_run.hpp"

extern "C" {
#include <access/heapam.h>
#include <access/hio.h>
#include <access/table.h>
#include <access/tableam.h>
#include <access/xact.h>
#include <commands/trigger.h>
#include <executor/executor.h>
#include <executor/spi.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <utils/memutils.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
#include <utils/tuplestore.h>
}

namespace dsms::runtime {

namespace {

constexpr size_t kBulkRows = 512;
constexpr size_t kFewestBulkRows = 8;
constexpr size_t kFewestRowsThroughRing = 8192;
// Fewer are not worth a wait for the disk.
constexpr size_t kFewestBytesOnNewPages = size_t{1} << 20;

// Large writes all go through one ring of shared buffers, as a COPY does, and so push no other table out of the cache.
BulkInsertState start_large_write() {
  static const BufferAccessStrategy ring = pg::call([] {
    MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
    const BufferAccessStrategy made = GetAccessStrategy(BAS_BULKWRITE);
    MemoryContextSwitchTo(previous);
    return made;
  });
  const BulkInsertState state = pg::call(GetBulkInsertState);
  pg::call(FreeAccessStrategy, std::exchange(state->strategy, ring));
  return state;
}

void end_large_write(BulkInsertState state) {
  state->strategy = nullptr;
  pg::call(FreeBulkInsertState, state);
}

size_t rows_in(const std::vector<engine::Batch>& batches) {
  size_t count = 0;
  for (const engine::Batch& rows : batches) count += rows.size();
  return count;
}

void check_columns(Relation relation, const std::vector<Oid>& types) {
  TupleDesc columns = RelationGetDescr(relation);
  for (size_t i = 0; i < types.size(); ++i) {
    if (static_cast<int>(i) < columns->natts && TupleDescAttr(columns, i)->atttypid == types[i]) continue;
    throw pg::Error(ERRCODE_DATATYPE_MISMATCH, fmt::format("column {} of table \"{}\" no longer fits its query", i + 1,
                                                           RelationGetRelationName(relation)))
        .hint("Undo the change to the column, or register the query again.");
  }
}

}  // namespace

OutputTable::OutputTable(Oid relation, const std::vector<Oid>& types)
    : width_(types.size()), loader_(types), relation_(pg::call(table_open, relation, RowExclusiveLock)) {
  check_columns(relation_, types);
  pg::call([&] {
    CommandCounterIncrement();
    PushCopiedSnapshot(GetTransactionSnapshot());
    executor_ = CreateExecutorState();
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_RELATION;
    entry->relid = relation;
    entry->relkind = relation_->rd_rel->relkind;
    entry->rellockmode = RowExclusiveLock;
    pg::set_only_table(executor_, entry);
    executor_->es_snapshot = GetActiveSnapshot();
    executor_->es_output_cid = GetCurrentCommandId(true);
    target_ = makeNode(ResultRelInfo);
    InitResultRelInfo(target_, relation_, 1, nullptr, 0);
    executor_->es_opened_result_relations = lappend(NIL, target_);
    ExecOpenIndices(target_, false);
    pg::init_recheck(&recheck_, executor_);
    AfterTriggerBeginQuery();
    columns_ = CreateTupleDescCopyConstr(RelationGetDescr(relation_));
  });
}

bool OutputTable::is_plain() const { return has_plain_rows() && relation_->trigdesc == nullptr; }

bool OutputTable::has_plain_rows() const {
  TupleDesc columns = RelationGetDescr(relation_);
  const TriggerDesc* triggers = relation_->trigdesc;
  return columns->natts == static_cast<int>(width_) && columns->constr == nullptr &&
         (triggers == nullptr || (!triggers->trig_insert_before_row && !triggers->trig_insert_after_row)) &&
         relation_->rd_rules == nullptr && !relation_->rd_rel->relrowsecurity && !relation_->rd_rel->relispartition;
}

TupleTableSlot** OutputTable::slots(size_t count, bool for_tuples) {
  std::vector<TupleTableSlot*>& made = for_tuples ? tuple_slots_ : slots_;
  while (made.size() < count) {
    const TupleTableSlotOps* kind = for_tuples ? &TTSOpsHeapTuple : pg::call(table_slot_callbacks, relation_);
    made.push_back(pg::call(ExecAllocTableSlot, &executor_->es_tupleTable, columns_, kind));
  }
  return made.data();
}

void OutputTable::fill(TupleTableSlot* slot, const engine::Batch& rows, size_t row) const {
  ExecClearTuple(slot);
  MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor_));
  loader_.load(rows, row, slot->tts_values, slot->tts_isnull);
  MemoryContextSwitchTo(previous);
  std::fill(slot->tts_isnull + width_, slot->tts_isnull + slot->tts_tupleDescriptor->natts, true);
  ExecStoreVirtualTuple(slot);
}

bool OutputTable::has_only_instant_index() const {
  return target_->ri_NumIndices == 1 &&
         is_instant_index(target_->ri_IndexRelationDescs[0], *target_->ri_IndexRelationInfo[0]);
}

// Where rows are soon deleted, they are better left in shared buffers.
bool OutputTable::deserve_new_pages(const std::vector<engine::Batch>& batches) const {
  const size_t count = rows_in(batches);
  if (count < kBulkRows || deleted_ > count / 2 || !TupleFormer::suits(relation_, batches.front())) return false;
  size_t total = 0;
  size_t longest = 0;
  for (const engine::Batch& rows : batches) {
    const TupleFormer former(columns_, rows);
    for (size_t row = 0; row < rows.size(); ++row) {
      const size_t bytes = former.most_bytes(row);
      total += bytes;
      longest = std::max(longest, bytes);
    }
  }
  return total >= kFewestBytesOnNewPages && PageRun::takes(longest) && pg::call(PageRun::suits, relation_);
}

void OutputTable::insert_in_bulk(const std::vector<engine::Batch>& batches, std::vector<ItemPointerData>* addresses) {
  const bool appends = addresses == nullptr && has_only_instant_index();
  if ((appends || target_->ri_NumIndices == 0) && deserve_new_pages(batches)) {
    insert_on_new_pages(batches, appends, addresses);
  } else {
    insert_through_buffers(batches, appends, addresses);
  }
}

void OutputTable::insert_on_new_pages(const std::vector<engine::Batch>& batches, bool appends,
                                      std::vector<ItemPointerData>* addresses) {
  PageRun run(relation_, executor_->es_output_cid);
  std::vector<IndexEntry> entries;
  entries.reserve(rows_in(batches));
  try {
    for (const engine::Batch& rows : batches) {
      const auto* instants = appends ? rows.column(0).values<engine::Time>() : nullptr;
      const TupleFormer former(columns_, rows);
      pg::call([&] {
        for (size_t row = 0; row < rows.size(); ++row)
          entries.push_back({appends ? instants[row] : 0, run.add(former, row)});
      });
    }
    pg::call([&] { run.write(); });
  } catch (...) {
    pg::call([&] { run.cancel(); });
    throw;
  }
  for (size_t i = 0; addresses != nullptr && i < entries.size(); ++i) addresses->push_back(entries[i].row);
  if (!appends) return;
  pg::call([&] {
    MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor_));
    add_to_instant_index(relation_, target_->ri_IndexRelationDescs[0], target_->ri_IndexRelationInfo[0], entries);
    MemoryContextSwitchTo(previous);
  });
}

void OutputTable::insert_through_buffers(const std::vector<engine::Batch>& batches, bool appends,
                                         std::vector<ItemPointerData>* addresses) {
  const bool forms_tuples = TupleFormer::suits(relation_, batches.front());
  // A relation's rows will be read again, to be deleted.
  const bool is_large = addresses == nullptr && rows_in(batches) >= kFewestRowsThroughRing;
  const BulkInsertState large = is_large ? start_large_write() : nullptr;
  TupleTableSlot** filled = nullptr;
  std::vector<IndexEntry> entries;
  entries.reserve(kBulkRows);
  const auto flush = [&] {
    MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor_));
    table_multi_insert(relation_, filled, static_cast<int>(entries.size()), executor_->es_output_cid, 0, large);
    for (size_t i = 0; i < entries.size(); ++i) entries[i].row = filled[i]->tts_tid;
    for (size_t i = 0; addresses != nullptr && i < entries.size(); ++i) addresses->push_back(entries[i].row);
    if (appends)
      add_to_instant_index(relation_, target_->ri_IndexRelationDescs[0], target_->ri_IndexRelationInfo[0], entries);
    MemoryContextSwitchTo(previous);
    for (size_t i = 0; !appends && target_->ri_NumIndices > 0 && i < entries.size(); ++i) {
      pg::add_to_indexes(target_, filled[i], executor_);
    }
    entries.clear();
    ResetPerTupleExprContext(executor_);
    CHECK_FOR_INTERRUPTS();
  };
  for (const engine::Batch& rows : batches) {
    const auto* instants = appends ? rows.column(0).values<engine::Time>() : nullptr;
    filled = slots(std::min(entries.size() + rows.size(), kBulkRows), forms_tuples);
    const auto former = forms_tuples ? std::optional(TupleFormer(columns_, rows)) : std::nullopt;
    pg::call([&] {
      for (size_t row = 0; row < rows.size(); ++row) {
        if (former) {
          ExecStoreHeapTuple(former->form(row, executor_->es_query_cxt), filled[entries.size()], true);
        } else {
          fill(filled[entries.size()], rows, row);
        }
        entries.push_back({appends ? instants[row] : 0, {}});
        if (entries.size() == kBulkRows) flush();
      }
    });
  }
  if (!entries.empty()) pg::call(flush);
  if (large != nullptr) end_large_write(large);
}

void OutputTable::insert_by_statement(const std::vector<engine::Batch>& batches) {
  std::string names;
  for (size_t i = 0; i < width_; ++i) {
    names += (i == 0 ? "" : ", ") + pg::quoted(NameStr(TupleDescAttr(RelationGetDescr(relation_), i)->attname));
  }
  EphemeralNamedRelationData results{};
  TupleTableSlot* row_slot = *slots(1);
  Tuplestorestate* store = pg::call(tuplestore_begin_heap, false, false, work_mem);
  pg::call([&] {
    for (const engine::Batch& rows : batches) {
      for (size_t row = 0; row < rows.size(); ++row) {
        fill(row_slot, rows, row);
        tuplestore_puttupleslot(store, row_slot);
        ResetPerTupleExprContext(executor_);
      }
    }
    results.md = {pstrdup("dsms_results"), RelationGetRelid(relation_), nullptr, ENR_NAMED_TUPLESTORE, 1000};
    results.reldata = store;
  });
  pg::user_sql(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM dsms_results",
                           pg::qualified_name(RelationGetRelid(relation_)), names),
               {}, [&] { pg::call(SPI_register_relation, &results); });
  pg::call(tuplestore_end, store);
}

std::vector<ItemPointerData> OutputTable::insert_rows(const std::vector<engine::Batch>& batches) {
  const size_t count = rows_in(batches);
  std::vector<ItemPointerData> addresses;
  addresses.reserve(count);
  if (has_plain_rows() && count >= kFewestBulkRows) {
    insert_in_bulk(batches, &addresses);
    return addresses;
  }
  TupleTableSlot* row_slot = *slots(1);
  pg::call([&] {
    for (const engine::Batch& rows : batches) {
      for (size_t row = 0; row < rows.size(); ++row) {
        fill(row_slot, rows, row);
        ExecSimpleRelationInsert(target_, executor_, row_slot);
        addresses.push_back(row_slot->tts_tid);
        ResetPerTupleExprContext(executor_);
      }
    }
  });
  return addresses;
}

void OutputTable::delete_row(ItemPointerData address) {
  ++deleted_;
  TupleTableSlot* row_slot = *slots(1);
  pg::call([&] {
    ExecClearTuple(row_slot);
    row_slot->tts_tid = address;
    ExecSimpleRelationDelete(target_, executor_, &recheck_, row_slot);
  });
}

void OutputTable::close() {
  pg::call([&] {
    AfterTriggerEndQuery(executor_);
    EvalPlanQualEnd(&recheck_);
    ExecResetTupleTable(executor_->es_tupleTable, false);
    ExecCloseResultRelations(executor_);
    ExecCloseRangeTableRelations(executor_);
    FreeExecutorState(executor_);
    PopActiveSnapshot();
    table_close(relation_, NoLock);
    CommandCounterIncrement();
  });
}

}  // namespace dsms::runtime
