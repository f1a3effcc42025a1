// Items in FROM that are evaluated for each row before them: LATERAL subqueries, and functions.
#include "cql/bind/binder.hpp"
#include "cql/tree/synthesis.hpp"

extern "C" {
#include <rewrite/rewriteManip.h>
}

namespace dsms::cql {

namespace {

// SELECT columns FROM entry WHERE condition, as a subquery of the level that has the entry.
Query* wrap(const RangeTblEntry* entry, int index, const Nodes& columns, const Node* condition) {
  RangeTblEntry* own = copy_of(entry);
  own->lateral = false;
  pg::call(IncrementVarSublevelsUp_rtable, list_of({as_node(own)}), 1, 0);
  const auto inside = [&](const Node* value) {
    return rewrite_tree(moved_down(value, 1), [&](Node* node, int depth) -> Node* {
      if (!IsA(node, Var) || levels_up(node) != depth + 1 || castNode(Var, node)->varno != index) return nullptr;
      Var* column = copy_of(castNode(Var, node));
      column->varno = 1;
      column->varlevelsup = depth;
      return as_node(column);
    });
  };
  Nodes values;
  for (const Node* column : columns) values.push_back(inside(column));
  return make_select(values, own, inside(condition));
}

}  // namespace

Rows Binder::bind_lateral(Scope& scope, int index, const Rows& left, bool keeps_unmatched, Node* condition) {
  const RangeTblEntry* entry = range_entry(scope.query, index);
  Frame frame{scope, left};
  // An inner join's condition is a filter like any other.
  Node* own_condition = keeps_unmatched ? condition : nullptr;
  std::optional<Matches> matches;
  if (entry->rtekind == RTE_SUBQUERY && !has_subquery(own_condition)) {
    matches = decorrelate(frame, entry->subquery, scope.names_of(index, entry->subquery));
  }
  if (matches) {
    join_lateral(frame, index, std::move(*matches), keeps_unmatched, own_condition);
  } else {
    apply_lateral(frame, index, keeps_unmatched, own_condition);
  }
  if (!keeps_unmatched) bind_filter(frame, terms_of(condition));
  return frame.rows;
}

void Binder::join_lateral(Frame& frame, int index, Matches matches, bool keeps_unmatched, Node* condition) {
  Scope& scope = frame.scope;
  Range& range = scope.ranges[index];
  const size_t columns = matches.values.size();
  for (size_t place = 0; place < columns; ++place) range.columns[static_cast<int>(place) + 1] = matches.values[place];
  if (range.whole_row_use != nullptr) {
    matches.values.push_back(range.columns[0] = scope.bind(scope.whole_row(index)));
  }
  std::ranges::move(engine::conjuncts(scope.bind(condition)), std::back_inserter(matches.terms));

  const Exprs values = keeps_unmatched ? null_unless_matched(matches) : matches.values;
  NodePtr& rows = frame.rows.node;
  if (matches.node != nullptr) {
    const plan::JoinKind kind = keeps_unmatched ? plan::JoinKind::kLeft : plan::JoinKind::kInner;
    rows = builder_.join({kind, engine::conjunction(matches.terms)}, rows, matches.node);
  } else if (!keeps_unmatched) {
    rows = builder_.filter(rows, matches.terms);
  }
  for (size_t place = 0; place < values.size(); ++place) {
    const int attribute = place < columns ? static_cast<int>(place) + 1 : 0;
    range.columns[attribute] = engine::column_expr(builder_.column(rows, values[place]));
  }
}

void Binder::apply_lateral(Frame& frame, int index, bool keeps_unmatched, Node* condition) {
  const RangeTblEntry* entry = range_entry(frame.scope.query, index);
  Range& range = frame.scope.ranges[index];
  std::vector<Var*> columns = columns_of_entry(entry, index);
  if (range.whole_row_use != nullptr) {
    columns.push_back(copy_of(range.whole_row_use));
    columns.back()->varlevelsup = 0;
  }
  Nodes values;
  Names names;
  for (Var* column : columns) {
    values.push_back(as_node(column));
    const char* name = column->varattno == 0 ? "*" : strVal(list_nth(entry->eref->colnames, column->varattno - 1));
    names.push_back(fmt::format("{}.{}", entry->eref->aliasname, name));
  }
  const Fields results = apply(frame, wrap(entry, index, values, condition), names, keeps_unmatched,
                               fmt::format("rows of {}", entry->eref->aliasname));
  for (size_t place = 0; place < columns.size(); ++place) {
    range.columns[columns[place]->varattno] = engine::column_expr(results[place]);
  }
}

}  // namespace dsms::cql
