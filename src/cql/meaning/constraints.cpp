#include "cql/meaning/constraints.hpp"

#include <algorithm>

#include "cql/meaning/settings.hpp"
#include "cql/tree/markers.hpp"

extern "C" {
#include <access/relation.h>
#include <catalog/namespace.h>
#include <nodes/nodeFuncs.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

#include "pg/values.hpp"

namespace dsms::cql {

namespace {

using ConstraintKind = engine::ExpiryRule::Kind;

const FuncExpr* declaration_in(const Node* check) {
  const auto* either = DSMS_NODE_IF(BoolExpr, check);
  const auto* call = either != nullptr ? DSMS_NODE_IF(FuncExpr, llast(either->args)) : nullptr;
  return call != nullptr && pg::own_function_name(call->funcid) == "declaration" ? call : nullptr;
}

// Nothing for any other CHECK constraint, and for one that was written by hand and makes no sense.
std::optional<plan::Constraint> read_declaration(const char* name, const Node* check) {
  const FuncExpr* call = declaration_in(check);
  if (call == nullptr) return std::nullopt;
  plan::Constraint constraint;
  constraint.name = name;
  std::vector<Datum> constants;
  for (const Node* argument : pg::Elements<Node>(call->args)) {
    const auto* constant = DSMS_NODE_IF(Const, argument);
    const auto* column = DSMS_NODE_IF(Var, argument);
    const auto* field = DSMS_NODE_IF(FieldSelect, argument);
    if (constants.size() < 3) {
      if (constant == nullptr || constant->constisnull) return std::nullopt;
      constants.push_back(constant->constvalue);
    } else if (column != nullptr && column->varattno > 0) {
      constraint.columns.push_back(column->varattno);
    } else if (field != nullptr && field->fieldnum > 0) {
      constraint.parent = pg::call([&] { return get_typ_typrelid(exprType(as_node(field->arg))); });
      constraint.parent_columns.push_back(field->fieldnum);
    } else {
      return std::nullopt;
    }
  }
  constraint.id = DatumGetInt64(constants.at(1));
  constraint.within = DatumGetInt64(constants.at(2));
  const size_t count = constraint.columns.size();
  if (count == 0 || constraint.within < 0 || constraint.within > kMostRowsWithin) return std::nullopt;
  using enum engine::ExpiryRule::Kind;
  for (const ConstraintKind kind : {kOrdered, kClustered, kKey, kReference}) {
    constraint.kind = kind;
    if (pg::text_of(constants[0]) == name_of(kind) && (kind != kOrdered || count == 1) &&
        constraint.parent_columns.size() == (kind == kReference ? count : 0))
      return constraint;
  }
  return std::nullopt;
}

}  // namespace

const char* name_of(ConstraintKind kind) {
  constexpr std::array kNames{"time bound", "ordered", "clustered", "key", "foreign key"};
  return kNames.at(static_cast<size_t>(kind));
}

std::vector<plan::Constraint> constraints_of(Oid stream) {
  List* checks = NIL;  // names and expressions in turn
  pg::call([&] {
    Relation relation = try_relation_open(stream, AccessShareLock);
    if (relation == nullptr) return;
    const TupleConstr* all = RelationGetDescr(relation)->constr;
    for (int i = 0; all != nullptr && i < all->num_check; ++i)
      checks = lappend(lappend(checks, pstrdup(all->check[i].ccname)), stringToNode(all->check[i].ccbin));
    relation_close(relation, NoLock);
  });
  std::vector<plan::Constraint> constraints;
  for (int i = 0; i < list_length(checks); i += 2) {
    auto found = read_declaration(static_cast<char*>(list_nth(checks, i)), static_cast<Node*>(list_nth(checks, i + 1)));
    if (found) constraints.push_back(std::move(*found));
  }
  // Not by name, since a rename must change no plan.
  std::ranges::stable_sort(constraints, {}, &plan::Constraint::id);
  return constraints;
}

plan::Promises promises_of(const pg::StreamEntry& stream) {
  plan::Promises promises;
  if (stream.kind == pg::StreamKind::kPackets) {
    promises = {stream.time_column, pg::kMostPacketLateness, {}};
  } else if (stream.kind == pg::StreamKind::kArrivalTime || stream.on_late != pg::OnLate::kAdmit) {
    promises.time_column = stream.time_column;
  }
  promises.constraints = constraints_of(stream.relation);
  std::erase_if(promises.constraints, [](const plan::Constraint& each) { return !may_use_constraint(each.id); });
  return promises;
}

void fix_constraints(std::vector<std::string>& settings, const plan::Plan& plan) {
  int64_t last = 0;
  for (const plan::Input& input : plan.inputs) {
    for (const plan::Constraint& constraint : input.source.promises.constraints) last = std::max(last, constraint.id);
  }
  for (std::string& setting : settings) {
    if (setting.starts_with("dsms.last_constraint=")) setting = fmt::format("dsms.last_constraint={}", last);
  }
}

}  // namespace dsms::cql
