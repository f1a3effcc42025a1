#include "cql/meaning/hierarchy.hpp"

#include "cql/meaning/relations.hpp"
#include "cql/tree/markers.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <access/relation.h>
#include <catalog/namespace.h>
#include <catalog/pg_class_d.h>
#include <catalog/pg_type_d.h>
#include <nodes/nodeFuncs.h>
#include <storage/lmgr.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace dsms::cql {

namespace {

// With $1 = 0, of any stream. A stranger's view is not even locked, so that it cannot hold up the stream's queries.
constexpr const char* kTiedViews = R"(
  SELECT ev_class FROM pg_depend tie JOIN pg_rewrite r ON tie.classid = r.tableoid AND tie.objid = r.oid
    JOIN pg_class c ON c.oid = ev_class
  WHERE tie.refclassid = 'pg_proc'::regclass AND tie.refobjid = 'dsms.hierarchy_of'::regproc AND ev_type = '1'
    AND relpersistence <> 't'
    AND ($1::oid = 0 OR EXISTS (
      SELECT FROM pg_depend d JOIN pg_class s ON (d.refclassid, d.refobjid) = (s.tableoid, s.oid)
      WHERE (d.classid, d.objid) = (tie.classid, tie.objid) AND s.oid = $1
        AND pg_has_role(c.relowner, s.relowner, 'USAGE')))
  ORDER BY relname, c.oid)";

constexpr size_t kPunctuationColumns = 2;

bool is_tie(const FuncExpr* call) { return call != nullptr && pg::own_function_name(call->funcid) == "hierarchy_of"; }

bool read_tie(const Query* query, Hierarchy& hierarchy) {
  const auto* tie = DSMS_NODE_IF(FuncExpr, query->jointree->quals);
  const auto* column = is_tie(tie) ? DSMS_NODE_IF(FieldSelect, linitial(tie->args)) : nullptr;
  if (column == nullptr) return false;
  hierarchy.stream = pg::call([&] { return get_typ_typrelid(exprType(as_node(column->arg))); });
  if (!OidIsValid(hierarchy.stream)) return false;
  hierarchy.column = {pg::call(get_attname, hierarchy.stream, column->fieldnum, false), column->resulttype};
  const auto* lateness = DSMS_NODE_IF(Const, list_length(tie->args) > 1 ? llast(tie->args) : nullptr);
  if (lateness == nullptr || lateness->constisnull) return true;
  try {
    hierarchy.lateness = pg::duration_of(lateness->constvalue, "lateness");
  } catch (const pg::Error&) {
    return false;  // the view was written by hand
  }
  return true;
}

const Query* branch_of(const Query* query, const Node* operand) {
  const auto* reference = DSMS_NODE_IF(RangeTblRef, operand);
  return reference == nullptr ? nullptr : range_entry(query, reference->rtindex)->subquery;
}

Oid table_read_by(const Query* query) {
  return list_length(query->rtable) == 1 ? range_entry(query, 1)->relid : InvalidOid;
}

}  // namespace

bool Hierarchy::matches_networks() const { return column.type == INETOID && levels.at(0).type == CIDROID; }

std::optional<Hierarchy> find_hierarchy(Oid view) {
  pg::call(LockRelationOid, view, AccessShareLock);
  if (pg::call(get_rel_relkind, view) != RELKIND_VIEW) return std::nullopt;
  const Query* query = Relations()[view].definition;
  Hierarchy hierarchy;
  hierarchy.view = view;
  const auto* both = DSMS_NODE_IF(SetOperationStmt, query->setOperations);
  if (both == nullptr)
    return read_tie(query, hierarchy) && hierarchy.lateness ? std::optional(hierarchy) : std::nullopt;

  const Query* members = branch_of(query, both->larg);
  const Query* punctuations = branch_of(query, both->rarg);
  if (members == nullptr || punctuations == nullptr || !read_tie(members, hierarchy)) return std::nullopt;
  hierarchy.source = table_read_by(members);
  hierarchy.punctuations = table_read_by(punctuations);
  hierarchy.levels = columns_of_relation(view);
  if (hierarchy.lateness || !OidIsValid(hierarchy.source) || !OidIsValid(hierarchy.punctuations) ||
      hierarchy.levels.size() <= kPunctuationColumns) {
    return std::nullopt;
  }
  hierarchy.levels.resize(hierarchy.levels.size() - kPunctuationColumns);
  return hierarchy;
}

std::vector<Hierarchy> hierarchies_of(Oid stream) {
  std::vector<Hierarchy> hierarchies;
  for (const Oid view : pg::system_oids(kTiedViews, {stream})) {
    const std::optional<Hierarchy> found = find_hierarchy(view);
    if (!found || (OidIsValid(stream) && found->stream != stream)) continue;
    if (pg::call(has_privs_of_role, pg::owner_of(view), pg::owner_of(found->stream))) hierarchies.push_back(*found);
  }
  return hierarchies;
}

std::vector<Hierarchy> all_hierarchies() { return hierarchies_of(InvalidOid); }

bool is_named_stream(Oid relation) {
  using enum RelationInfo::Kind;
  Relations relations;
  const RelationInfo& info = relations[relation];
  return info.kind == kView ? relations.gives_stream(info.definition, nullptr)
                            : info.kind == kStream || info.kind == kStreamQuery;
}

std::vector<Column> columns_of_relation(Oid relation) {
  Relation open = pg::call(relation_open, relation, AccessShareLock);
  std::vector<Column> columns;
  for (int place = 0; place < RelationGetNumberOfAttributes(open); ++place) {
    const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(open), place);
    if (!column->attisdropped) columns.push_back({NameStr(column->attname), column->atttypid});
  }
  pg::call(relation_close, open, NoLock);
  return columns;
}

std::string type_name(Oid type) {
  return pg::call(format_type_extended, type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

std::string null_field_of(Oid relation, const std::string& column) {
  return fmt::format("(NULL::{}).{}", type_name(pg::call(get_rel_type_id, relation)), pg::quoted(column));
}

}  // namespace dsms::cql
