#include "cql/binder.hpp"
#include "cql/inspect.hpp"
#include "cql/markers.hpp"

extern "C" {
#include <optimizer/optimizer.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

// Collects the keys and calls of one Aggregate while the expressions above it are bound.
class Binder::Grouping {
 public:
  Grouping(Binder& binder, const Scope& scope) : binder_(binder), scope_(scope) {
    for (SortGroupClause* clause : pg::Elements<SortGroupClause>(scope.query->groupClause)) {
      const TargetEntry* key = pg::call(get_sortgroupclause_tle, clause, scope.query->targetList);
      add_key(scope.flattened(key->expr));
    }
  }

  ExprPtr resolve(Node* node) {
    if (IsA(node, Const)) return nullptr;
    for (const auto& [known, column] : known_) {
      if (pg::call(equal, node, known)) return column;
    }
    if (auto* aggregate = DSMS_NODE_IF(Aggref, node)) return add_aggregate(aggregate);
    const Var* column = IsA(node, Var) ? castNode(Var, node) : instant_source(node);
    // PostgreSQL accepts an ungrouped column only if the keys determine it, so it splits no group.
    if (column != nullptr && column->varlevelsup == 0) return add_key(node);
    return columns_of(scope_)(node);
  }

  NodePtr finish(const NodePtr& input) {
    return binder_.builder_.add({aggregate_, {input}, concatenated(keys_, results_), plan::Edge::kRelation});
  }

 private:
  ExprPtr add_key(Node* key) {
    const ExprPtr value = binder_.bind_scalar(scope_, key, columns_of(scope_));
    aggregate_.keys.push_back(value);
    keys_.push_back(binder_.builder_.field(engine::to_text(value), type_of(key)));
    return known_.emplace_back(key, engine::column_expr(keys_.back())).second;
  }

  ExprPtr add_aggregate(Aggref* aggregate) {
    const ExprPtr value = bind_aggregate(aggregate, columns_of(scope_),
                                         [&](engine::AggregateCall call) { return add_call(std::move(call)); });
    if (value == nullptr) {
      const std::string name = pg::call(get_func_name, aggregate->aggfnoid);
      throw scope_.origin.at(aggregate->location, unsupported(fmt::format("this form of aggregate {}()", name),
                                                              "Express it with count, sum, avg, min and max."));
    }
    return known_.emplace_back(as_node(aggregate), value).second;
  }

  ExprPtr add_call(engine::AggregateCall call) {
    const std::string argument = call.argument == nullptr ? "*" : engine::to_text(call.argument);
    results_.push_back(binder_.builder_.field(call.function->to_text((call.distinct ? "DISTINCT " : "") + argument),
                                              call.function->result_type()));
    aggregate_.calls.push_back(std::move(call));
    return engine::column_expr(results_.back());
  }

  Binder& binder_;
  const Scope& scope_;
  plan::Aggregate aggregate_;
  Fields keys_;
  Fields results_;
  std::vector<std::pair<Node*, ExprPtr>> known_;
};

Rows Binder::bind_grouping(const Scope& scope, const Rows& input, Fields fields, const std::vector<Node*>& values) {
  Grouping grouping(*this, scope);
  const Resolver resolve = [&](Node* node) { return grouping.resolve(node); };
  std::vector<ExprPtr> select_list;
  select_list.reserve(values.size());
  for (Node* value : values) select_list.push_back(bind_scalar(scope, value, resolve));
  Node* having = scope.query->havingQual;
  const ExprPtr condition = having == nullptr ? nullptr : bind_scalar(scope, scope.flattened(having), resolve);

  NodePtr groups = grouping.finish(input.node);
  if (condition != nullptr) groups = builder_.filter(groups, condition);
  return {builder_.compute(groups, std::move(fields), std::move(select_list)), std::nullopt};
}

}  // namespace dsms::cql
