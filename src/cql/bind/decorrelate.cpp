// Turns a subquery that is evaluated for each outer row into one relation, which is joined to all of them.
//
// - If it only filters and projects, the terms of its WHERE that read the outer row become the join's.
// - If those terms are equalities, their inner sides become keys within which its other clauses work.
// - Otherwise it is joined with its domain, the distinct values that it reads of the outer rows, and those are the
// keys.
#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/branches.hpp"
#include "cql/bind/shape.hpp"
#include "cql/meaning/settings.hpp"
#include "pg/fallback.hpp"

namespace dsms::cql {

namespace {

using engine::Op;

bool ends_with_grouping(const Query* query) {
  return !query->hasWindowFuncs && !query->hasTargetSRFs && query->distinctClause == NIL && !is_limited(query);
}

// Rows that have all of the node's values of these expressions, from before other subqueries were joined to them. So
// that each domain does not repeat the work of all those before it.
NodePtr before_subqueries(const NodePtr& rows, const Exprs& values) {
  using enum plan::JoinKind;
  NodePtr found = rows;
  for (NodePtr node = rows; !node->inputs.empty(); node = node->inputs[0]) {
    const auto* join = std::get_if<plan::Join>(&node->op);
    const bool only_adds = join != nullptr ? join->kind != kInner && join->kind != kRight && join->kind != kFull
                                           : std::holds_alternative<plan::Compute>(node->op) ||
                                                 std::holds_alternative<plan::Filter>(node->op);
    if (!only_adds || !reads_only(values, node->inputs[0])) break;
    if (join != nullptr) found = node->inputs[0];
  }
  return found;
}

bool has_parameters_in_from(const Query* query) {
  return has_parameters(query->jointree->fromlist) || contains_in_entries(query, is_parameter);
}

}  // namespace

class Binder::Decorrelation {
 public:
  Decorrelation(Binder& binder, Frame& outer, const Subquery& subquery)
      : binder_(binder),
        builder_(binder.builder_),
        outer_(outer),
        arguments_(subquery.arguments),
        query_(subquery.query),
        scope_(subquery.query, &outer.scope, outer.scope.origin) {}

  std::optional<Matches> run(const Names& names) {
    if (!is_native()) return std::nullopt;
    Nodes own_terms;
    Nodes outer_terms;
    for (Node* term : terms_of(scope_.flattened(query_->jointree->quals))) {
      (has_parameters(term) ? outer_terms : own_terms).push_back(term);
    }
    frame_.rows = binder_.bind_from(scope_, Bare::kUnbounded);
    binder_.bind_filter(frame_, own_terms);
    scope_.parameters = arguments_;

    const bool can_lift_terms = std::ranges::none_of(outer_terms, has_subquery);
    if (can_lift_terms && !is_grouped(query_) && ends_with_grouping(query_) && !has_subquery(scope_.targets)) {
      return lift(outer_terms);
    }
    const bool reads_later = has_parameters(scope_.targets) || has_parameters(query_->havingQual);
    if (!(can_lift_terms && !reads_later && find_keys(outer_terms)) && !join_domain(outer_terms)) return std::nullopt;
    if (is_total(query_)) return total();
    binder_.bind_clauses(frame_, names);
    return Matches{frame_.rows.node, join_terms(), column_exprs(first_fields(frame_.rows.node, names.size()))};
  }

 private:
  // How one of the frame's keys must compare with the outer row.
  struct Link {
    Op comparison;
    ExprPtr outer_value;
  };

  bool is_native() {
    if (general_operator_is_forced() || query_->setOperations != nullptr || query_->groupingSets != NIL ||
        operator_of(query_) != Marker::kNone || has_parameters_in_from(query_) ||
        reason_for_general(scope_, binder_.independence_) != nullptr) {
      return false;
    }
    return !is_total(query_) || ends_with_grouping(query_);
  }

  Exprs bind_terms(const Nodes& terms) { return engine::conjuncts(binder_.bind_value(frame_, conjunction_of(terms))); }

  Exprs bind_values() {
    Exprs values;
    for (const TargetEntry* column : pg::Elements<TargetEntry>(scope_.targets)) {
      if (!column->resjunk) values.push_back(binder_.bind_value(frame_, column->expr));
    }
    return values;
  }

  Matches lift(const Nodes& terms) {
    const bool is_one_row = query_->jointree->fromlist == NIL && query_->jointree->quals == nullptr;
    return {is_one_row ? nullptr : frame_.rows.node, bind_terms(terms), bind_values()};
  }

  bool find_keys(const Nodes& terms) {
    const auto is_outer = [&](const ExprPtr& value) { return !reads_any(value, frame_.rows.node); };
    const auto is_inner = [&](const ExprPtr& value) { return reads_only({value}, frame_.rows.node); };
    Exprs guards;
    Exprs filters;
    Exprs keys;
    std::vector<Link> links;
    for (const ExprPtr& term : bind_terms(terms)) {
      if (is_outer(term) || is_inner(term)) {
        (is_outer(term) ? guards : filters).push_back(term);
        continue;
      }
      if (term->op != Op::kEqual && term->op != Op::kNotDistinct) return false;
      const size_t inner = is_inner(term->arguments[0]) ? 0 : 1;
      if (!is_inner(term->arguments[inner]) || !is_outer(term->arguments[1 - inner])) return false;
      keys.push_back(term->arguments[inner]);
      links.push_back({term->op, term->arguments[1 - inner]});
    }
    frame_.rows.node = builder_.filter(frame_.rows.node, filters);
    for (const ExprPtr& key : keys) frame_.keys.push_back(builder_.column(frame_.rows.node, key));
    guards_ = std::move(guards);
    links_ = std::move(links);
    return true;
  }

  bool join_domain(const Nodes& terms) {
    // The domain would make one value of 1.0 and 1.00, which the subquery can tell apart.
    if (std::ranges::any_of(arguments_, [](const ExprPtr& value) { return value->type.equality != nullptr; }))
      return false;
    Exprs read = arguments_;
    if (outer_.rows.time) read.push_back(engine::column_expr(*outer_.rows.time));
    NodePtr rows = before_subqueries(outer_.rows.node, read);
    Fields values;
    for (const ExprPtr& argument : arguments_) {
      values.push_back(builder_.column(rows, argument));
      links_.push_back({Op::kNotDistinct, argument});
    }
    if (outer_.rows.time) {
      rows = builder_.window(rows, {now_window(binder_.options_.timing), {}, outer_.rows.time->id});
    }
    const NodePtr domain = builder_.distinct(rows, values);
    frame_.rows.node = builder_.join({plan::JoinKind::kInner, engine::boolean_expr(true)}, domain, frame_.rows.node);
    frame_.keys = domain->fields;
    scope_.parameters = column_exprs(domain->fields);
    binder_.bind_filter(frame_, terms);
    return true;
  }

  Exprs join_terms() const {
    Exprs terms = guards_;
    for (size_t key = 0; key < links_.size(); ++key) {
      terms.push_back(
          engine::make_expr(links_[key].comparison, {links_[key].outer_value, engine::column_expr(frame_.keys[key])}));
    }
    return terms;
  }

  // An aggregate with no GROUP BY also has a row for the outer rows that match nothing. So what follows the
  // aggregation is computed after an outer join.
  Matches total() {
    frame_.may_be_absent = true;
    binder_.bind_grouping(frame_);
    Rows rows = outer_.rows;
    rows.node = builder_.join({plan::JoinKind::kLeft, engine::conjunction(join_terms())}, rows.node, frame_.rows.node);
    frame_.rows = std::move(rows);
    scope_.parameters = arguments_;
    Matches matches{nullptr, bind_terms(terms_of(scope_.flattened(query_->havingQual))), bind_values()};
    outer_.rows = frame_.rows;
    return matches;
  }

  Binder& binder_;
  Builder& builder_;
  Frame& outer_;
  Exprs arguments_;
  Query* query_;
  Scope scope_;
  Frame frame_{scope_, {}};
  std::vector<Link> links_;
  Exprs guards_;  // the terms that read the outer row alone
};

Binder::Subquery Binder::parameterise(Frame& outer, const Query* query, const ExprPtr& guard) {
  Nodes read;
  Exprs arguments;
  Node* copy = rewrite_tree(outer.scope.flattened(query), [&](Node* node, int depth) -> Node* {
    if (levels_up(node) > depth) throw outer.scope.misplaced_outer_value(location_of(node));
    if (!is_outer_value(node, depth)) return nullptr;
    Node* value = moved_down(node, -depth);
    const size_t number =
        std::ranges::find_if(read, [&](const Node* other) { return pg::call(equal, value, other); }) - read.begin();
    if (number == read.size()) {
      read.push_back(value);
      arguments.push_back(null_unless(guard, bind_value(outer, value)));
      if (!reads_only({arguments.back()}, outer.rows.node)) {
        throw outer.scope.misplaced_outer_value(location_of(node));
      }
    }
    Node* parameter = pg::make_parameter(number, pg::sql_type_of(value));
    castNode(Param, parameter)->location = location_of(node);
    return parameter;
  });
  return {castNode(Query, copy), std::move(arguments)};
}

std::optional<Binder::Matches> Binder::decorrelate(Frame& outer, const Query* query, const Names& names,
                                                   const ExprPtr& guard) {
  const Subquery subquery = parameterise(outer, query, guard);
  if (!subquery.arguments.empty()) return Decorrelation(*this, outer, subquery).run(names);
  const NodePtr rows = bind_query(subquery.query, &outer.scope, outer.scope.origin, names, Bare::kUnbounded).node;
  Matches matches{rows, {}, column_exprs(first_fields(rows, names.size()))};
  if (is_total(query) && query->havingQual == nullptr && ends_with_grouping(query)) {
    outer.rows.node = builder_.join({plan::JoinKind::kInner, engine::boolean_expr(true)}, outer.rows.node, rows);
    matches.node = nullptr;
  }
  return matches;
}

}  // namespace dsms::cql
