// What differs between PostgreSQL's major versions. All of these may raise errors, so they belong inside `call`.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "pg/postgres.hpp"

extern "C" {
#include <access/nbtree.h>
#include <access/sysattr.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_subscription_rel.h>
#include <commands/copy.h>
#include <executor/executor.h>
#include <lib/dshash.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <parser/parse_relation.h>
#include <storage/fd.h>
#include <storage/lmgr.h>
#include <storage/smgr.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace dsms::pg {

constexpr bool kHasInfiniteIntervals = PG_VERSION_NUM >= 170000;
constexpr bool kHasTransactionTimeout = PG_VERSION_NUM >= 170000;

// A callback as the tree walkers and mutators take it. Before 16 they declare no parameters for it.
template <typename Result>
auto tree_callback(Result (*callback)(Node*, void*)) {
#if PG_VERSION_NUM < 160000
  return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(callback));
#else
  return callback;
#endif
}

// From 18 on, a grouped query reads its keys from a range table entry, which is the last. This puts the keys back where
// they are read. The planner needs the entry to know which values grouping sets make NULL, so with those it stays.
inline void inline_group_keys([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 180000
  if (!query->hasGroupRTE || query->groupingSets != NIL) return;
  query->targetList = castNode(List, flatten_group_exprs(nullptr, query, reinterpret_cast<Node*>(query->targetList)));
  query->havingQual = flatten_group_exprs(nullptr, query, query->havingQual);
  query->hasGroupRTE = false;
  if (llast_node(RangeTblEntry, query->rtable)->rtekind != RTE_GROUP) elog(ERROR, "the group entry is not the last");
  query->rtable = list_delete_last(query->rtable);
#endif
}

// Puts the columns of base relations for those of joins and groups.
inline Node* flatten_aliases(Query* query, Node* expression) {
#if PG_VERSION_NUM >= 180000
  if (query->hasGroupRTE) expression = flatten_group_exprs(nullptr, query, expression);
#endif
#if PG_VERSION_NUM < 160000
  return flatten_join_alias_vars(query, expression);
#else
  return flatten_join_alias_vars(nullptr, query, expression);
#endif
}

// Whether the node is a clause of an SQL/JSON expression, and has no value of its own.
inline bool is_json_clause([[maybe_unused]] const Node* node) {
#if PG_VERSION_NUM >= 170000
  if (IsA(node, JsonBehavior)) return true;
#endif
#if PG_VERSION_NUM >= 160000
  return IsA(node, JsonFormat) || IsA(node, JsonReturning) || IsA(node, JsonValueExpr);
#else
  return false;
#endif
}

// A copy that can be deparsed. JSON_ARRAYAGG and JSON_OBJECTAGG cannot once a parameter stands for their aggregate.
inline Node* printable(Node* node, void* /*state*/) {
#if PG_VERSION_NUM >= 160000
  if (node != nullptr && IsA(node, JsonConstructorExpr)) {
    if (Expr* aggregate = castNode(JsonConstructorExpr, node)->func) return reinterpret_cast<Node*>(aggregate);
  }
#endif
  return expression_tree_mutator(node, tree_callback(printable), nullptr);
}

// Whether the user may read the columns that the query takes from this relation.
inline bool may_select([[maybe_unused]] const Query* query, RangeTblEntry relation, Oid user) {
#if PG_VERSION_NUM < 160000
  relation.checkAsUser = user;
  return ExecCheckRTPerms(lappend(NIL, &relation), false);
#else
  RTEPermissionInfo rights = *getRTEPermissionInfo(query->rteperminfos, &relation);
  rights.checkAsUser = user;
  relation.perminfoindex = 1;
  return ExecCheckPermissions(lappend(NIL, &relation), lappend(NIL, &rights), false);
#endif
}

// The number of a virtual generated column that the query takes from this relation, or else 0.
inline AttrNumber virtual_column_read([[maybe_unused]] const Query* query, [[maybe_unused]] RangeTblEntry relation) {
#if PG_VERSION_NUM >= 180000
  const Bitmapset* read = getRTEPermissionInfo(query->rteperminfos, &relation)->selectedCols;
  const auto reads = [&](int column) { return bms_is_member(column - FirstLowInvalidHeapAttributeNumber, read); };
  for (int column = 1; column <= list_length(relation.eref->colnames); ++column) {
    if ((reads(0) || reads(column)) && get_attgenerated(relation.relid, column) == ATTRIBUTE_GENERATED_VIRTUAL)
      return static_cast<AttrNumber>(column);
  }
#endif
  return InvalidAttrNumber;
}

// For a query that no longer reads any relation.
inline void forget_permissions([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 160000
  query->rteperminfos = NIL;
#endif
}

// From 16 on, a column knows which outer joins can make it NULL. `done` has the joins that are no longer in the query.
inline void copy_nulling([[maybe_unused]] const Var* from, [[maybe_unused]] Var* to,
                         [[maybe_unused]] const Bitmapset* done) {
#if PG_VERSION_NUM >= 160000
  to->varnullingrels = bms_difference(from->varnullingrels, done);
#endif
}

inline bool may_execute(Oid function, Oid user) {
#if PG_VERSION_NUM < 160000
  return pg_proc_aclcheck(function, user, ACL_EXECUTE) == ACLCHECK_OK;
#else
  return object_aclcheck(ProcedureRelationId, function, user, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

// Lists the columns of a range table entry, and their names unless `names` is null.
inline void expand_entry(RangeTblEntry* entry, int index, int location, bool with_dropped, List** names,
                         List** columns) {
#if PG_VERSION_NUM < 180000
  expandRTE(entry, index, 0, location, with_dropped, names, columns);
#else
  expandRTE(entry, index, 0, VAR_RETURNING_DEFAULT, location, with_dropped, names, columns);
#endif
}

// The path that reads all of a foreign table, in no order.
inline ForeignPath* plain_foreign_path(PlannerInfo* planner, RelOptInfo* table, Cost cost) {
  Bitmapset* outer = table->lateral_relids;
#if PG_VERSION_NUM < 170000
  return create_foreignscan_path(planner, table, nullptr, table->rows, 0, cost, NIL, outer, nullptr, NIL);
#elif PG_VERSION_NUM < 180000
  return create_foreignscan_path(planner, table, nullptr, table->rows, 0, cost, NIL, outer, nullptr, NIL, NIL);
#else
  return create_foreignscan_path(planner, table, nullptr, table->rows, 0, 0, cost, NIL, outer, nullptr, NIL, NIL);
#endif
}

// For an executor that writes to one table, and checks no rights.
inline void set_only_table(EState* executor, RangeTblEntry* table) {
#if PG_VERSION_NUM < 160000
  ExecInitRangeTable(executor, lappend(NIL, table));
#elif PG_VERSION_NUM < 180000
  ExecInitRangeTable(executor, lappend(NIL, table), NIL);
#else
  ExecInitRangeTable(executor, lappend(NIL, table), NIL, bms_make_singleton(1));
#endif
}

inline void init_recheck(EPQState* recheck, EState* executor) {
#if PG_VERSION_NUM < 160000
  EvalPlanQualInit(recheck, executor, nullptr, NIL, -1);
#else
  EvalPlanQualInit(recheck, executor, nullptr, NIL, -1, NIL);
#endif
}

inline void add_to_indexes(ResultRelInfo* table, TupleTableSlot* row, EState* executor) {
#if PG_VERSION_NUM < 160000
  ExecInsertIndexTuples(table, row, executor, false, false, nullptr, NIL);
#else
  ExecInsertIndexTuples(table, row, executor, false, false, nullptr, NIL, false);
#endif
}

// Whether a COPY has a marker for defaults, or skips bad rows.
inline bool has_newer_options([[maybe_unused]] const CopyFormatOptions& options) {
#if PG_VERSION_NUM < 160000
  return false;
#elif PG_VERSION_NUM < 170000
  return options.default_print != nullptr;
#else
  return options.default_print != nullptr || options.on_error != COPY_ON_ERROR_STOP || options.force_notnull_all ||
         options.force_null_all;
#endif
}

inline auto* file_locator(Relation table) {
#if PG_VERSION_NUM < 160000
  return &table->rd_node;
#else
  return &table->rd_locator;
#endif
}

// Locked for reading.
inline Buffer last_leaf(Relation btree) {
#if PG_VERSION_NUM < 170000
  return _bt_get_endpoint(btree, 0, true, nullptr);
#else
  return _bt_get_endpoint(btree, 0, true);
#endif
}

// The subscription applies the table's changes from that place on.
inline void add_copied_table(Oid subscription, Oid table, XLogRecPtr place) {
#if PG_VERSION_NUM < 170000
  AddSubscriptionRelState(subscription, table, SUBREL_STATE_SYNCDONE, place);
#else
  AddSubscriptionRelState(subscription, table, SUBREL_STATE_SYNCDONE, place, false);
#endif
}

// For a shared hash table whose keys are plain bytes.
inline dshash_parameters bytewise_dshash(size_t key_size, size_t entry_size, int tranche) {
#if PG_VERSION_NUM < 170000
  return {key_size, entry_size, dshash_memcmp, dshash_memhash, tranche};
#else
  return {key_size, entry_size, dshash_memcmp, dshash_memhash, dshash_memcpy, tranche};
#endif
}

constexpr uint32 kMostAddedPages = 64;

// Adds up to `count` pages of zeros to a table, on disk and in shared buffers, without writing each. Returns the first,
// and sets `count` to how many there are.
inline BlockNumber add_empty_pages(Relation table, uint32& count) {
#if PG_VERSION_NUM < 160000
  LockRelationForExtension(table, ExclusiveLock);
  const BlockNumber first = RelationGetNumberOfBlocks(table);
  count = std::min<uint32>(count, RELSEG_SIZE - first % RELSEG_SIZE);
  for (BlockNumber block = first; block < first + count; ++block)
    UnlockReleaseBuffer(ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, nullptr));
  PGAlignedBlock zeros{};
  smgrextend(RelationGetSmgr(table), MAIN_FORKNUM, first + count - 1, zeros.data, false);
  UnlockRelationForExtension(table, ExclusiveLock);
  // That leaves a hole. A full disk must fail this writer, and not whoever has to write the pages out.
  char* path = relpathperm(table->rd_node, MAIN_FORKNUM);
  if (first >= RELSEG_SIZE) path = psprintf("%s.%u", path, first / RELSEG_SIZE);
  const int file = OpenTransientFile(path, O_RDWR);
  if (file < 0 ||
      (fallocate(file, FALLOC_FL_KEEP_SIZE, off_t{first % RELSEG_SIZE} * BLCKSZ, off_t{count} * BLCKSZ) != 0 &&
       errno != EOPNOTSUPP && errno != EINTR))
    ereport(ERROR, errcode_for_file_access(), errmsg("could not extend file \"%s\": %m", path));
  CloseTransientFile(file);
  pfree(path);
#else
  BufferManagerRelation target{};
  target.rel = table;
  std::array<Buffer, kMostAddedPages> buffers;
  const BlockNumber first = ExtendBufferedRelBy(target, MAIN_FORKNUM, nullptr, 0, count, buffers.data(), &count);
  for (uint32 i = 0; i < count; ++i) ReleaseBuffer(buffers[i]);
#endif
  return first;
}

}  // namespace dsms::pg
