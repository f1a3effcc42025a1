// Whole queries for the general operator. Their windows, tables and independent parts stay native, as its inputs.
#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/shape.hpp"
#include "cql/tree/pattern_parts.hpp"
#include "cql/tree/synthesis.hpp"
#include "pg/version.hpp"

extern "C" {
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <rewrite/rewriteSearchCycle.h>
}

namespace dsms::cql {

namespace {

void*& entry_of(Query* query, int index) { return list_nth_cell(query->rtable, index - 1)->ptr_value; }

// An entry that nothing reads any more.
RangeTblEntry* unused_entry() {
  return pg::call([] {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_RESULT;
    entry->eref = makeAlias("unused", NIL);
    return entry;
  });
}

engine::ProcedurePtr procedure_for(Query* query, const std::vector<NodePtr>& inputs, Fields parameters,
                                   std::string text) {
  pg::ProcedureDefinition definition{query, {}, std::move(parameters), std::move(text)};
  for (const NodePtr& input : inputs) definition.inputs.push_back(input->fields);
  return pg::make_procedure(definition);
}

}  // namespace

// Copies a query so that it reads inputs in place of the items in FROM that are bound natively, at any depth.
class Binder::Extraction {
 public:
  Extraction(Binder& binder, const Origin& origin) : binder_(binder), origin_(origin) {}

  Query* extract(Query* query, const Scope* outer) {
    pg::call(check_stack_depth);
    Level level{Scope(query, outer, origin_)};
    if (is_pattern(query)) throw level.scope.misplaced_outer_value(location_of(query->jointree->quals));
    levels_.push_back(&level);
    if (operator_of(query) != Marker::kNone) {
      add_leaf(level, as_node(query->jointree), binder_.bind_operator(level.scope, Bare::kUnbounded));
    } else {
      for (Node* item : pg::Elements<Node>(query->jointree->fromlist)) find_leaves(level, item);
    }
    Query* copy = read_leaves(level);
    extract_below(level, copy);
    levels_.pop_back();
    return copy;
  }

  std::vector<NodePtr> inputs;

 private:
  // An item in FROM that becomes an input, with just the columns that are read. It takes its first entry's place.
  struct Leaf {
    const Node* item;
    std::set<int> ranges;
    Bitmapset* joins;
    NodePtr rows;
    Fields fields{};
    Exprs values{};
  };

  struct Level {
    Scope scope;
    std::vector<Leaf> leaves{};
    std::vector<std::string> ctes_read{};  // by what stays in the query
  };

  static void add_leaf(Level& level, const Node* item, const Rows& rows) {
    Bitmapset* joins = nullptr;
    walk(item, [&](Node* node, int /*depth*/) {
      if (IsA(node, JoinExpr)) joins = pg::call(bms_add_member, joins, castNode(JoinExpr, node)->rtindex);
      return !IsA(node, Query);
    });
    level.leaves.push_back({item, ranges_in(item), joins, rows.node});
  }

  void find_leaves(Level& level, Node* item) {
    pg::call(check_stack_depth);
    Scope& scope = level.scope;
    const auto* join = DSMS_NODE_IF(JoinExpr, item);
    const bool is_leaf = join != nullptr
                             ? window_of(scope.query, join) != nullptr || sample_of(scope.query, join) != nullptr ||
                                   longest_prefix_of(join) != nullptr
                             : is_native(scope, range_entry(scope.query, castNode(RangeTblRef, item)->rtindex));
    if (is_leaf) {
      add_leaf(level, item, binder_.bind_item(scope, item, Bare::kUnbounded));
    } else if (join != nullptr) {
      find_leaves(level, join->larg);
      find_leaves(level, join->rarg);
    }
  }

  bool is_native(const Scope& scope, const RangeTblEntry* entry) {
    if (entry->rtekind == RTE_SUBQUERY) return binder_.independence_.holds(entry->subquery, &scope.level);
    if (entry->rtekind != RTE_CTE) return entry->rtekind == RTE_RELATION;
    if (entry->ctelevelsup >= levels_.size()) return true;
    Level& owner = *levels_[levels_.size() - 1 - entry->ctelevelsup];
    const CommonTableExpr* cte = owner.scope.level.find(entry->ctename);
    if (!cte->cterecursive && binder_.independence_.holds(cte, owner.scope.level)) return true;
    if (std::ranges::find(owner.ctes_read, entry->ctename) == owner.ctes_read.end()) {
      owner.ctes_read.emplace_back(entry->ctename);
    }
    return false;
  }

  Query* read_leaves(Level& level) {
    Node* copy = rewrite_tree(as_node(level.scope.query), [&](Node* node, int depth) -> Node* {
      const auto leaf = std::ranges::find(level.leaves, node, &Leaf::item);
      if (leaf == level.leaves.end()) return read_value(level, node, depth - 1);
      Node* reference = make_reference(*leaf->ranges.begin());
      return IsA(node, FromExpr) ? as_node(pg::call(makeFromExpr, list_of({reference}), nullptr)) : reference;
    });
    Query* query = castNode(Query, copy);
    for (const Leaf& leaf : level.leaves) {
      for (int join = -1; (join = bms_next_member(leaf.joins, join)) >= 0;) entry_of(query, join) = unused_entry();
      for (const int range : leaf.ranges) entry_of(query, range) = unused_entry();
      entry_of(query, *leaf.ranges.begin()) = pg::input_entry(inputs.size(), leaf.fields);
      inputs.push_back(binder_.builder_.compute(leaf.rows, leaf.fields, leaf.values));
    }
    for (int index = 1; index <= list_length(query->rtable); ++index) {
      RangeTblEntry* entry = range_entry(query, index);
      entry->joinaliasvars = NIL;
      // Before PostgreSQL 16, a stored view has two entries for itself.
      if (entry->rtekind == RTE_RELATION) entry_of(query, index) = unused_entry();
    }
    pg::forget_permissions(query);
    return query;
  }

  // What stands for a column or an instant of this level, `depth` levels below it.
  Node* read_value(Level& level, Node* node, int depth) {
    const Var* column = IsA(node, Var) ? castNode(Var, node) : instant_source(node);
    if (column == nullptr || levels_up(node) != depth) return nullptr;
    Node* value = moved_down(node, -depth);
    if (range_entry(level.scope.query, column->varno)->rtekind == RTE_JOIN) {
      Node* flattened = rewrite_tree(level.scope.flattened(value),
                                     [&](Node* part, int below) { return read_value(level, part, below); });
      return moved_down(flattened, depth);
    }
    const auto leaf =
        std::ranges::find_if(level.leaves, [&](const Leaf& one) { return one.ranges.contains(column->varno); });
    if (leaf == level.leaves.end()) return nullptr;
    const ExprPtr bound = level.scope.resolve(value);
    const size_t place =
        std::ranges::find_if(leaf->values, [&](const ExprPtr& other) { return same_expr(bound, other); }) -
        leaf->values.begin();
    if (place == leaf->values.size()) {
      leaf->values.push_back(bound);
      leaf->fields.push_back(binder_.builder_.field(engine::to_text(bound), type_of(value)));
    }
    Var* read = castNode(Var, make_column(place + 1, leaf->fields[place].type.sql));
    read->varno = *leaf->ranges.begin();
    read->varlevelsup = depth;
    pg::call(pg::copy_nulling, column, read, leaf->joins);
    return as_node(read);
  }

  // The subqueries that remain, and the CTEs that they read.
  void extract_below(Level& level, Query* query) {
    const List* ctes = std::exchange(query->cteList, NIL);
    Nodes subqueries;
    walk(query, [&](Node* node, int depth) {
      const auto* entry = DSMS_NODE_IF(RangeTblEntry, node);
      if (IsA(node, SubLink) || (entry != nullptr && entry->rtekind == RTE_SUBQUERY)) subqueries.push_back(node);
      if (const Marker marker = marker_of(node); marker != Marker::kNone) throw misplaced(marker, node, origin_);
      return depth == 0 || !IsA(node, Query);
    });
    for (Node* holder : subqueries) {
      if (auto* link = DSMS_NODE_IF(SubLink, holder)) {
        link->subselect = as_node(extract(castNode(Query, link->subselect), &level.scope));
      } else {
        auto* entry = castNode(RangeTblEntry, holder);
        entry->subquery = extract(entry->subquery, &level.scope);
      }
    }
    // The list grows as one CTE turns out to read another.
    for (size_t next = 0; next < level.ctes_read.size(); ++next) {
      CommonTableExpr* cte = CteLevel{const_cast<List*>(ctes)}.find(level.ctes_read[next].c_str());
      cte->ctequery = as_node(extract(castNode(Query, cte->ctequery), &level.scope));
    }
    for (CommonTableExpr* cte : pg::Elements<CommonTableExpr>(ctes)) {
      if (std::ranges::find(level.ctes_read, cte->ctename) == level.ctes_read.end()) continue;
      const bool has_search = cte->search_clause != nullptr || cte->cycle_clause != nullptr;
      append(query->cteList, has_search ? pg::call(rewriteSearchAndCycle, cte) : cte);
    }
  }

  Binder& binder_;
  const Origin& origin_;
  std::vector<Level*> levels_;
};

NodePtr Binder::bind_general(Query* query, const Scope* outer, const Origin& origin, const Names& names,
                             std::string reason) {
  Extraction extraction(*this, origin);
  Query* rest = extraction.extract(query, outer);
  std::vector<NodePtr>& inputs = extraction.inputs;
  if (inputs.empty()) inputs.push_back(builder_.one_row());
  plan::General general{procedure_for(rest, inputs, {}, std::move(reason)), {}};
  general.keys.resize(inputs.size());
  return builder_.add({std::move(general), inputs, fields_for(query, names)});
}

Fields Binder::apply(Frame& frame, const Query* query, const Names& names, bool keeps_empty, std::string reason) {
  const Subquery subquery = parameterise(frame, query);
  const Origin& origin = frame.scope.origin;
  NodePtr& rows = frame.rows.node;
  if (subquery.arguments.empty()) {
    const NodePtr results = bind_general(subquery.query, &frame.scope, origin, names, std::move(reason));
    rows = builder_.join({keeps_empty ? plan::JoinKind::kLeft : plan::JoinKind::kInner, engine::boolean_expr(true)},
                         rows, results);
    return results->fields;
  }
  Extraction extraction(*this, origin);
  Query* rest = extraction.extract(subquery.query, &frame.scope);
  Fields arguments;
  for (const ExprPtr& argument : subquery.arguments) arguments.push_back(builder_.column(rows, argument));
  // The executor checks a parameter's type, which a column's may only be stored like.
  walk(rest, [&](Node* node, int /*depth*/) {
    if (is_parameter(node))
      arguments[castNode(Param, node)->paramid - 1].type.sql.oid = castNode(Param, node)->paramtype;
    return true;
  });
  Fields results = fields_for(query, names);
  plan::Apply apply{procedure_for(rest, extraction.inputs, arguments, std::move(reason)), column_ids(arguments),
                    keeps_empty};
  extraction.inputs.insert(extraction.inputs.begin(), rows);
  rows = builder_.add({std::move(apply), extraction.inputs, concatenated(rows->fields, results), rows->edge});
  return results;
}

NodePtr Binder::run_by_key(const NodePtr& input, size_t keys, Query* query, const Names& names, std::string reason) {
  plan::General general{procedure_for(query, {input}, {}, std::move(reason)), {column_ids(first_fields(input, keys))}};
  return builder_.add({std::move(general), {input}, fields_for(query, names)});
}

Fields Binder::fields_for(const Query* query, const Names& names) {
  Fields fields;
  for (const TargetEntry* column : output_columns(query)) {
    fields.push_back(builder_.field(names.at(fields.size()), type_of(column->expr)));
  }
  return fields;
}

}  // namespace dsms::cql
