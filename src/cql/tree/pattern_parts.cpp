#include "cql/tree/pattern_parts.hpp"

#include "cql/tree/references.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <optimizer/optimizer.h>
#include <utils/builtins.h>
}

namespace dsms::cql {

std::optional<PatternPart> part_of(const Node* node, Marker marker) {
  static const std::map<std::string, Oid> fixed_types = {{"classifier", TEXTOID},
                                                         {"match_number", INT8OID},
                                                         {"match_start", TIMESTAMPTZOID},
                                                         {"match_end", TIMESTAMPTZOID}};
  if (marker_of(node) != marker) return std::nullopt;
  const auto* call = DSMS_NODE_IF(FuncExpr, node);
  const auto argument = [&](int place) { return static_cast<Node*>(list_nth(call->args, place)); };
  const std::optional<std::string> kind = text_of(argument(0));
  const std::optional<std::string> name = text_of(argument(1));
  Node* value = static_cast<Node*>(llast(call->args));
  if (!kind || !name || IsA(value, NamedArgExpr)) return std::nullopt;
  if (const auto fixed = fixed_types.find(*kind); fixed != fixed_types.end() && fixed->second != call->funcresulttype) {
    return std::nullopt;
  }
  return PatternPart{*kind, *name, marker == Marker::kMatch ? argument(2) : nullptr, value, call->location};
}

bool is_pattern(const Query* query) {
  const Nodes terms = terms_of(query->jointree->quals);
  return !terms.empty() && marker_of(terms[0]) == Marker::kPattern;
}

Aggref* pattern_aggregate_of(const Node* node) {
  const auto* link = DSMS_NODE_IF(SubLink, node);
  if (link == nullptr || link->subLinkType != EXPR_SUBLINK) return nullptr;
  const Query* select = castNode(Query, link->subselect);
  const auto* written = DSMS_NODE_IF(Aggref, output_columns(select).at(0)->expr);
  if (written == nullptr || select->cteList != NIL) return nullptr;
  Nodes filter = terms_of(as_node(written->aggfilter));
  const std::optional<PatternPart> first = filter.empty() ? std::nullopt : part_of(filter[0], Marker::kMatch);
  if (!first || first->kind != "taken") return nullptr;

  filter.erase(filter.begin());
  Aggref* aggregate = copy_of(written);
  aggregate->aggfilter = filter.empty() ? nullptr : reinterpret_cast<Expr*>(conjunction_of(filter));
  if (!ranges_read(as_node(aggregate)).empty()) return nullptr;
  aggregate = castNode(Aggref, moved_down(as_node(aggregate), -1));
  aggregate->agglevelsup = 0;
  return aggregate;
}

const Const* constant_of(Node* expression, Oid type) {
  const bool has_query_parts = contains(expression, [](const Node* node) {
    return levels_up(node) || IsA(node, SubLink) || marker_of(node) != Marker::kNone;
  });
  const auto* constant =
      DSMS_NODE_IF(Const, has_query_parts ? nullptr : pg::call(eval_const_expressions, nullptr, expression));
  return constant != nullptr && constant->consttype == type && !constant->constisnull ? constant : nullptr;
}

std::optional<std::string> text_of(const Node* expression) {
  const auto* constant = DSMS_NODE_IF(Const, expression);
  if (constant == nullptr || constant->consttype != TEXTOID || constant->constisnull) return std::nullopt;
  return pg::call([&] { return TextDatumGetCString(constant->constvalue); });
}

}  // namespace dsms::cql
