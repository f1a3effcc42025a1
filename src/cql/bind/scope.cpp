#include "cql/bind/scope.hpp"

#include "cql/tree/markers.hpp"
#include "cql/tree/references.hpp"
#include "pg/fallback.hpp"
#include "pg/types.hpp"
#include "pg/version.hpp"

extern "C" {
#include <catalog/pg_type.h>
}

namespace dsms::cql {

void Range::assign(const Fields& fields, size_t count) {
  for (size_t place = 0; place < count; ++place) {
    columns[static_cast<int>(place) + 1] = engine::column_expr(fields[place]);
  }
}

Scope::Scope(Query* its_query, const Scope* its_outer, const Origin& its_origin)
    : query(its_query),
      outer(its_outer),
      level{query->cteList, outer == nullptr ? nullptr : &outer->level},
      origin(its_origin),
      targets(reinterpret_cast<List*>(flattened(query->targetList))) {
  // Whole rows and instants are computed before any join or window, so it must be known by then which are needed.
  walk(query, [&](Node* node, int depth) {
    if (levels_up(node) != depth - 1) return true;
    const Var* stream = instant_source(node);
    if (stream != nullptr) ranges[stream->varno].instant_is_used = true;
    const auto* column = DSMS_NODE_IF(Var, node);
    if (column != nullptr && column->varattno == 0) ranges[column->varno].whole_row_use = column;
    return stream == nullptr;
  });
}

Node* Scope::flattened(const void* expression) const {
  return pg::call(pg::flatten_aliases, query, static_cast<Node*>(const_cast<void*>(expression)));
}

Node* Scope::key(Index reference) const { return as_node(pg::call(get_sortgroupref_tle, reference, targets)->expr); }

Names Scope::names_of(int index, const Query* source) const {
  const Alias* alias = range_entry(query, index)->eref;
  const std::string prefix = operator_of(query) != Marker::kNone ? "" : alias->aliasname + std::string(".");
  Names names = output_names(source);
  for (int place = 0; place < std::ssize(names); ++place) {
    // A view may have gained columns since this query was stored.
    if (place < list_length(alias->colnames)) names[place] = strVal(list_nth(alias->colnames, place));
    names[place].insert(0, prefix);
  }
  return names;
}

Node* Scope::whole_row(int index) const {
  const Var* use = ranges.at(index).whole_row_use;
  RangeTblEntry* entry = range_entry(query, index);
  return pg::call([&] {
    RowExpr* row = makeNode(RowExpr);
    const bool has_named_type = use->vartype != RECORDOID;
    pg::expand_entry(entry, index, use->location, has_named_type, has_named_type ? nullptr : &row->colnames,
                     &row->args);
    row->row_typeid = use->vartype;
    row->row_format = COERCE_IMPLICIT_CAST;
    row->location = use->location;
    return as_node(row);
  });
}

pg::Error Scope::misplaced_outer_value(int location) const {
  return origin.at(
      location,
      pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "a continuous query cannot read an outer row here")
          .detail("A window, a stream operator and a longest-prefix join give the same rows for all outer rows.")
          .hint("Move the condition to a WHERE clause outside it."));
}

ExprPtr Scope::resolve(Node* node) const {
  if (is_parameter(node)) {
    const Param* parameter = castNode(Param, node);
    if (parameter->paramid > std::ssize(parameters)) throw misplaced_outer_value(parameter->location);
    return parameters[parameter->paramid - 1];
  }
  const Var* column = IsA(node, Var) ? castNode(Var, node) : instant_source(node);
  if (column == nullptr) {
    if (const Marker marker = marker_of(node); marker != Marker::kNone) throw misplaced(marker, node, origin);
    return nullptr;
  }
  const auto range = ranges.find(column->varno);
  if (column->varlevelsup != 0 || range == ranges.end()) throw misplaced_outer_value(column->location);
  if (!IsA(node, Var)) {
    if (!range->second.instant) throw misplaced(Marker::kInstant, node, origin);
    return engine::column_expr(*range->second.instant);
  }
  const auto value = range->second.columns.find(column->varattno);
  if (value != range->second.columns.end()) return value->second;
  throw pg::Error(ERRCODE_UNDEFINED_COLUMN, "a column that was added to a query's table cannot be read")
      .hint("A continuous query reads another's results, not its table.");
}

ExprPtr Scope::bind(Node* flattened, const Resolver& resolver) const {
  if (flattened == nullptr) return engine::boolean_expr(true);
  try {
    return bind_expression(flattened, resolver);
  } catch (const pg::Error& error) {
    if (error.data().internalquery != nullptr) throw;
    throw origin.at(location_of(flattened), error);
  }
}

ExprPtr Scope::bind(Node* flattened) const {
  return bind(flattened, [&](Node* node) { return resolve(node); });
}

// Equal constants are not the same thing where one of them is a key of a grouping set.
ExprPtr Frame::find(const Node* expression) const {
  for (const auto& [node, value] : known) {
    if (node == expression) return value;
    if (nodeTag(node) == nodeTag(expression) && !IsA(node, Const) && pg::call(equal, node, expression)) return value;
  }
  return nullptr;
}

ExprPtr Frame::note(const void* expression, ExprPtr value) {
  return known.emplace_back(static_cast<const Node*>(expression), std::move(value)).second;
}

void Frame::visit_reads(const void* flattened, const Visitor& visitor) const {
  walk(flattened, [&](Node* node, int depth) {
    if (!is_outer_value(node, depth) && (depth > 0 || !find(node))) return true;
    visitor(depth == 0 ? node : moved_down(node, -depth));
    return false;
  });
}

void Frame::rename(const Fields& old_fields, const Fields& new_fields) {
  std::map<engine::ColumnId, Field> renamed;
  for (size_t place = 0; place < old_fields.size(); ++place) renamed[old_fields[place].id] = new_fields[place];
  const auto replacement = [&](engine::ColumnId id) {
    return renamed.contains(id) ? engine::column_expr(renamed[id]) : nullptr;
  };
  for (auto& [node, value] : known) value = engine::substitute(value, replacement);
  for (ExprPtr& value : scope.parameters) value = engine::substitute(value, replacement);
  for (Field& key : keys) key = renamed.at(key.id);
}

engine::Type type_of(const void* expression) {
  return pg::engine_type(pg::sql_type_of(static_cast<const Node*>(expression)));
}

Names output_names(const Query* query) {
  Names names;
  for (const TargetEntry* column : output_columns(query)) names.emplace_back(column->resname);
  return names;
}

}  // namespace dsms::cql
