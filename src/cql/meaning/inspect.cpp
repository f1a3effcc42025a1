#include "cql/meaning/inspect.hpp"

#include <set>

#include "cql/tree/markers.hpp"
#include "pg/values.hpp"
#include "pg/version.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_class.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_namespace.h>
#include <catalog/pg_type.h>
#include <miscadmin.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/rls.h>
#include <utils/syscache.h>
}

namespace dsms::cql {

namespace {

constexpr size_t kMostCalls = 1000;

pg::Error reads_clock(const std::string& what) {
  return pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, fmt::format("a continuous query cannot use {}", what))
      .hint("Its results depend on the rows alone, not on the server's clock. Use the rows' timestamp, or a window.");
}

// The worker's session is the superuser's, so a view that picks rows by it would give that user's.
pg::Error reads_session_user() {
  return unsupported("the session's user", "A query has no session of its own. Use current_user, which is its owner.");
}

// These are marked stable, since they do not change within a statement.
bool is_clock(Oid function, std::string_view name) {
  if (pg::call(get_func_namespace, function) != PG_CATALOG_NAMESPACE) return false;
  return name == "now" || name == "transaction_timestamp" || name == "statement_timestamp" ||
         (name == "age" && pg::call(get_func_nargs, function) == 1);
}

List* functions_called_by(Node* node) {
  List* functions = NIL;
  const auto add = [](Oid function, void* list) {
    *static_cast<List**>(list) = lappend_oid(*static_cast<List**>(list), function);
    return false;
  };
  pg::call(check_functions_in_node, node, +add, &functions);
  return functions;
}

// The call's arguments, with the defaults for those that it leaves out.
List* all_arguments(const FuncExpr* call) {
  return pg::call([&] {
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    if (function == nullptr) return call->args;
    List* arguments = expand_function_arguments(call->args, false, call->funcresulttype, function);
    ReleaseSysCache(function);
    return arguments;
  });
}

// Says what kind of relation it is, if its changes cannot be followed.
const char* unfollowable_kind(Oid table) {
  const char kind = get_rel_relkind(table);
  if (kind == RELKIND_FOREIGN_TABLE) return "foreign table";
  if (kind == RELKIND_MATVIEW) return "materialized view";
  if (kind == RELKIND_SEQUENCE) return "sequence";
  if (get_rel_persistence(table) == RELPERSISTENCE_TEMP) return "temporary table";
  const bool is_ours = get_rel_namespace(table) == get_namespace_oid(kSchema, false);
  if (kind == RELKIND_TOASTVALUE || table < FirstNormalObjectId || is_ours) return "system table";
  return nullptr;
}

class Inspector {
 public:
  explicit Inspector(Relations& relations) : relations_(relations) {}

  // `reader` is the user whose rights count for the relations that the query names.
  void check_query(Query* query, const Origin& origin, Oid reader) {
    pg::call(check_stack_depth);
    if (query->rowMarks != NIL) {
      throw origin.at_keyword({"update", "share"}, unsupported("locking rows", "Leave out the FOR clause."));
    }
    for (const CommonTableExpr* cte : pg::Elements<CommonTableExpr>(query->cteList)) {
      check_query(castNode(Query, cte->ctequery), origin, reader);
    }
    for (const RangeTblEntry* entry : pg::Elements<RangeTblEntry>(query->rtable)) {
      if (entry->rtekind == RTE_SUBQUERY) check_query(entry->subquery, origin, reader);
      // Before PostgreSQL 16, a stored view has two entries for itself, which are not in FROM.
      if (entry->rtekind == RTE_RELATION && entry->inFromCl) check_relation(query, entry, origin, reader);
    }
    visit_children(as_node(query), [&](Node* child) { check_expression(child, origin, reader); });
  }

  std::vector<QueryRead> queries_read;

 private:
  void check_relation(const Query* query, const RangeTblEntry* entry, const Origin& origin, Oid reader) {
    const Oid oid = entry->relid;
    const RelationInfo& relation = relations_[oid];
    if (!pg::call(pg::may_select, query, *entry, reader)) {
      const char* kind = relation.kind == RelationInfo::Kind::kStream ? "stream"
                         : relation.kind == RelationInfo::Kind::kView ? "view"
                                                                      : "table";
      throw origin.at_relation(oid, pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                                              fmt::format("permission denied for {} {}", kind, pg::name_of(oid)))
                                        .hint("A continuous query needs SELECT on all that it reads."));
    }
    if (entry->tablesample != nullptr) {
      throw origin.at_keyword({"tablesample"}, unsupported("TABLESAMPLE", "Write [SAMPLE 10 PERCENT] after a stream."));
    }
    // Its values are in no stored row, and its expression can change under a query.
    if (const AttrNumber column = pg::call(pg::virtual_column_read, query, *entry)) {
      throw origin.at_relation(
          oid, unsupported(fmt::format("virtual generated column \"{}\"", pg::call(get_attname, oid, column, false)),
                           "Write its expression in the query, or declare the column STORED."));
    }
    if (relation.kind == RelationInfo::Kind::kView) check_view(oid, relation, origin);
    if (relation.kind == RelationInfo::Kind::kOther || relation.query) check_table(entry, origin);
    if (relation.query) queries_read.push_back({oid, relation.query->tick, origin});
  }

  static pg::Error cannot_read(const std::string& kind, Oid relation, int sqlstate = ERRCODE_FEATURE_NOT_SUPPORTED) {
    return {sqlstate, fmt::format("a continuous query cannot read {} \"{}\"", kind, pg::name_of(relation))};
  }

  void check_view(Oid oid, const RelationInfo& view, const Origin& origin) {
    if (view.security_barrier) {
      throw origin.at_relation(oid, cannot_read("security barrier view", oid)
                                        .hint("Have its owner register it as a query, and read that query instead."));
    }
    if (pg::call(get_rel_persistence, oid) == RELPERSISTENCE_TEMP) {
      throw origin.at_relation(oid, cannot_read("temporary view", oid).hint("Use a permanent view."));
    }
    if (checked_views_.contains(oid)) return;
    if (!entered_views_.insert(oid).second) {
      throw origin.at_relation(
          oid, pg::Error(ERRCODE_INVALID_OBJECT_DEFINITION, fmt::format("view \"{}\" reads itself", pg::name_of(oid))));
    }
    check_query(view.definition, origin.inside(oid), view.security_invoker ? GetUserId() : view.owner);
    checked_views_.insert(oid);
  }

  static void check_table(const RangeTblEntry* entry, const Origin& origin) {
    const Oid oid = entry->relid;
    const List* family = pg::call(find_all_inheritors, oid, AccessShareLock, nullptr);
    if (!entry->inh && (list_length(family) > 1 || pg::call(get_rel_relkind, oid) == RELKIND_PARTITIONED_TABLE)) {
      throw origin.at_relation(oid, unsupported("ONLY on a table with children", "Leave out ONLY."));
    }
    for (int member = 0; member < list_length(family); ++member) {
      const Oid table = list_nth_oid(family, member);
      if (const char* kind = pg::call(unfollowable_kind, table)) {
        throw origin.at_relation(oid, cannot_read(kind, table, ERRCODE_WRONG_OBJECT_TYPE)
                                          .hint("Its changes cannot be followed. Copy its rows to an ordinary table."));
      }
    }
    if (pg::call(check_enable_rls, oid, InvalidOid, true) != RLS_NONE) {
      throw origin.at_relation(oid, cannot_read("table", oid)
                                        .detail("The table has row-level security.")
                                        .hint("Copy the rows that the query may see to a table without it."));
    }
  }

  void check_expression(Node* node, const Origin& origin, Oid reader) {
    if (auto* subquery = DSMS_NODE_IF(Query, node)) return check_query(subquery, origin, reader);
    if ((IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, GroupingFunc)) && ++calls_ > kMostCalls) {
      throw origin.at(location_of(node),
                      pg::Error(ERRCODE_STATEMENT_TOO_COMPLEX,
                                fmt::format("query has more than {} aggregates and window functions", kMostCalls))
                          .hint("Divide it into several queries."));
    }
    if (const auto* column = DSMS_NODE_IF(Var, node); column != nullptr && column->varattno < 0) {
      throw origin.at(column->location, unsupported("a system column", "Identify rows by a key of their own."));
    }
    if (const auto* value = DSMS_NODE_IF(SQLValueFunction, node); value != nullptr && value->type != NAMEOID) {
      throw origin.at(value->location, reads_clock("the current date or time"));
    }
    if (const auto* value = DSMS_NODE_IF(SQLValueFunction, node); value != nullptr && value->op == SVFOP_SESSION_USER) {
      throw origin.at(value->location, reads_session_user());
    }
    const auto check_child = [&](Node* child) { check_expression(child, origin, reader); };
    if (marker_of(node) != Marker::kNone) return visit_children(node, check_child);
    const List* functions = functions_called_by(node);
    for (int index = 0; index < list_length(functions); ++index) {
      check_function(list_nth_oid(functions, index), node, origin);
    }
    const auto* call = DSMS_NODE_IF(FuncExpr, node);
    visit_children(call != nullptr ? as_node(all_arguments(call)) : node, check_child);
  }

  static void check_function(Oid function, const Node* call, const Origin& origin) {
    const std::string name = pg::call(get_func_name, function);
    if (!pg::call(pg::may_execute, function, GetUserId())) {
      throw origin.at(location_of(call),
                      pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for function " + name)
                          .hint("A continuous query needs EXECUTE on all that it calls."));
    }
    if (function == F_SESSION_USER || (function < FirstNormalObjectId && name == "system_user"))
      throw origin.at(location_of(call), reads_session_user());
    if (is_clock(function, name)) throw origin.at(location_of(call), reads_clock(name + "()"));
    if (pg::own_function_name(function) == "first_seen")
      throw origin.at(location_of(call), unsupported("dsms.first_seen()", "Write [DISTINCT a, b] after the stream."));
    if (pg::call(func_volatile, function) == PROVOLATILE_VOLATILE) {
      throw origin.at(location_of(call),
                      pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                                fmt::format("a continuous query cannot use volatile function {}()", name))
                          .hint("If the same arguments always give the same result, mark it STABLE or IMMUTABLE."));
    }
  }

  Relations& relations_;
  size_t calls_ = 0;
  std::set<Oid> entered_views_;
  std::set<Oid> checked_views_;
};

}  // namespace

pg::Error unsupported(const std::string& what, const std::string& hint) {
  return pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, what + " is not supported in a continuous query").hint(hint);
}

std::vector<QueryRead> inspect(Query* query, const Origin& origin, Relations& relations) {
  Inspector inspector(relations);
  inspector.check_query(query, origin, GetUserId());
  return std::move(inspector.queries_read);
}

}  // namespace dsms::cql
