#include "cql/bind/stage.hpp"

#include "cql/bind/branches.hpp"
#include "cql/bind/scope.hpp"
#include "cql/tree/references.hpp"
#include "cql/tree/synthesis.hpp"
#include "pg/procedure.hpp"

extern "C" {
#include <utils/lsyscache.h>
}

namespace dsms::cql {

Node* StageInput::add(ExprPtr value) {
  fields_.push_back(builder_.field(value));
  values_.push_back(std::move(value));
  return make_column(fields_.size(), fields_.back().type.sql);
}

Node* StageInput::add_argument(Node* argument, const ExprPtr& filter, const std::function<ExprPtr(Node*)>& bind) {
  if (IsA(argument, Const)) return argument;
  ExprPtr value = bind(argument);
  const bool is_constant =
      !contains(argument, [](const Node* node) { return levels_up(node) || is_parameter(node) || IsA(node, SubLink); });
  if (is_constant) return argument;
  if (engine::can_fail(value)) value = null_unless(filter, value);
  add(std::move(value));
  fields_.back().type = type_of(argument);
  return make_column(fields_.size(), fields_.back().type.sql);
}

Aggref* StageInput::add_aggregate(const Aggref* aggregate, const std::function<ExprPtr(Node*)>& bind) {
  Aggref* call = copy_of(aggregate);
  const ExprPtr filter = call->aggfilter != nullptr ? bind(as_node(call->aggfilter)) : nullptr;
  if (filter) call->aggfilter = reinterpret_cast<Expr*>(add(filter));
  for (TargetEntry* argument : pg::Elements<TargetEntry>(call->args)) {
    argument->expr = reinterpret_cast<Expr*>(add_argument(as_node(argument->expr), filter, bind));
  }
  call->aggdirectargs = NIL;
  for (Node* argument : pg::Elements<Node>(aggregate->aggdirectargs)) {
    append(call->aggdirectargs, add_argument(argument, nullptr, bind));
  }
  return call;
}

Query* StageInput::select(const Nodes& values) const { return make_select(values, pg::input_entry(0, fields_)); }

std::string function_name(Oid function) { return pg::call(get_func_name, function); }

}  // namespace dsms::cql
