#include <fmt/format.h>

#include "engine/pattern/spec.hpp"
#include "engine/rollup/spec.hpp"
#include "engine/sizing/spec.hpp"
#include "plan/approximation.hpp"
#include "plan/plan.hpp"
#include "plan/repeats.hpp"
#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

struct Label {
  std::string name;
  std::string detail;
  std::string variant{};
};

template <typename Elements, typename Text>
std::string listed(const Elements& elements, Text text) {
  std::vector<std::string> texts;
  texts.reserve(elements.size());
  for (const auto& element : elements) texts.push_back(std::invoke(text, element));
  return fmt::format("{}", fmt::join(texts, ", "));
}

// Separates the parts that are not empty.
std::string phrase(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

// The label of an operator that also has these rules.
Label expiring(Label label, const std::string& what, const engine::ExpiryRules& rules) {
  std::vector<std::string> reasons;
  for (const engine::ExpiryRule& rule : rules) {
    reasons.push_back(rule.text);
    label.variant += std::to_string(static_cast<int>(rule.kind));
  }
  label.variant += ',';
  if (rules.empty()) return label;
  if (!label.name.starts_with("Expiring")) label.name = "Expiring " + label.name;
  label.detail = phrase({label.detail, fmt::format("drops {} once {}", what, fmt::join(reasons, " or "))}, "; ");
  return label;
}

Label label(const Scan& scan, const Node& node) {
  constexpr std::array kNames{"Stream Scan", "Table Scan", "Query Scan", "Query Scan", "Merge Nodes"};
  return {kNames[static_cast<size_t>(scan.source.kind)],
          phrase({scan.source.name, listed(node.fields, &Field::name)}, ": ")};
}

Label label(const Window& window, const Node& /*node*/) {
  if (window.spec.session_gap) return {"Session Window", window.spec.text};
  if (window.spec.rows) return {"Rows Window", window.spec.text};
  return {window.spec.range ? "Range Window" : "Unbounded Window", window.spec.text};
}

Label label(const Filter& filter, const Node& /*node*/) { return {"Filter", to_text(filter.condition)}; }

Label label(const Compute& compute, const Node& /*node*/) {
  Exprs computed = compute.values;
  std::erase_if(computed, [](const ExprPtr& value) { return value->op == engine::Op::kColumn; });
  return {"Compute", listed(computed, engine::to_text)};
}

Label label(const Aggregate& aggregate, const Node& /*node*/) {
  const std::string keys = aggregate.keys.empty() ? "" : "by " + listed(aggregate.keys, engine::to_text);
  const std::string work = phrase({listed(aggregate.calls, call_text), keys}, " ");
  if (aggregate.panes)
    return {aggregate.partial ? "Partial Aggregate" : "Aggregate", phrase({work, "before the window"}, ", ")};
  return expiring({aggregate.calls.empty() ? "Distinct" : "Aggregate", work}, "a group", aggregate.expiry);
}

Label label(const SizedAggregate& sized, const Node& /*node*/) {
  const std::span results(sized.spec->results);
  const std::string keys = listed(results.first(sized.spec->keys()), &Field::name);
  return {"Sized Aggregate", phrase({listed(results.subspan(sized.spec->keys()), &Field::name),
                                     keys.empty() ? "" : "by " + keys, "over", sized.spec->goal.window.text},
                                    " ")};
}

Label label(const Join& join, const Node& node) {
  constexpr std::array kKinds{"", "Left", "Right", "Full", "Semi", "Anti", "Mark", "Single"};
  const char* method = "Nested Loop";
  if (!join.keys.empty()) method = join.keys[0]->op == engine::Op::kWithin ? "Prefix" : "Hash";
  if (const engine::RangeEnds ends = ranges_of(node)[0]; ends.low || ends.high) method = "Range";
  const std::string keys = join.keys.empty() ? "" : to_text(conjunction(join.keys));
  const std::string rest = conjuncts(join.condition).empty() ? "" : to_text(join.condition);
  const Label plain{
      phrase({method, kKinds[static_cast<size_t>(join.kind)], node.edge == Edge::kStream ? "Lookup" : "", "Join"}, " "),
      phrase({keys, rest}, ", then ")};
  return expiring(expiring(plain, "a row of the first input", join.expiry[0].rules), "a row of the second input",
                  join.expiry[1].rules);
}

Label label(const UnionAll& /*all*/, const Node& /*node*/) { return {"Union All", ""}; }

Label label(const ToStream& to_stream, const Node& node) {
  constexpr std::array kNames{"Istream", "Dstream", "Rstream"};
  return {kNames[static_cast<size_t>(to_stream.kind)],
          node.inputs[0]->edge == Edge::kStream ? "each row once, so no window is kept" : ""};
}

Label label(const Instant& /*instant*/, const Node& /*node*/) { return {"Instant", ""}; }

Label label(const Values& values, const Node& /*node*/) {
  return {"Values", fmt::format("{} {}", values.rows.size(), values.rows.size() == 1 ? "row" : "rows")};
}

Label label(const SetOperation& operation, const Node& /*node*/) {
  return {
      phrase({operation.kind == SetOperation::Kind::kExcept ? "Except" : "Intersect", operation.all ? "All" : ""}, " "),
      ""};
}

std::string name_of(ColumnId id, const Node& node) {
  const Fields& fields = node.inputs[0]->fields;
  return fields[position_of(fields, id)].name;
}

std::string for_each_text(const std::vector<ColumnId>& partition, const Node& node) {
  return partition.empty() ? "" : "for each " + listed(partition, [&](ColumnId id) { return name_of(id, node); });
}

constexpr std::array kNumberings{"row_number", "rank", "dense_rank"};

Label label(const TopK& top, const Node& node) {
  const std::string order = listed(top.order, [&](const engine::SortKey& key) {
    return name_of(key.column, node) + (key.descending ? " DESC" : "");
  });
  const Label plain{node.edge == Edge::kStream ? "Shortlist" : "Top-K",
                    phrase({kNumberings[static_cast<size_t>(top.numbering)],
                            top.offset > 0 ? fmt::format("offset {}", top.offset) : "",
                            top.limit ? fmt::format("limit {}", *top.limit) : "", top.with_ties ? "with ties" : "",
                            order.empty() ? "" : "by " + order, for_each_text(top.partition, node)},
                           " ")};
  return expiring(plain, "a partition", top.expiry);
}

std::string over_text(const engine::OverCall& call) {
  using enum engine::OverCall::Kind;
  if (call.kind == kNumber) return fmt::format("{}()", kNumberings[static_cast<size_t>(call.numbering)]);
  if (call.kind == kAggregate) return call_text(call.call);
  if (call.kind == kHosted) return fmt::format("General {} of {}", call.procedure->text(), to_text(call.call.argument));
  return fmt::format("{}({})", call.kind == kLag ? "lag" : "first_value", to_text(call.call.argument));
}

Label label(const Over& over, const Node& node) {
  return {"Window Functions", phrase({listed(over.calls, over_text), for_each_text(over.partition, node)}, " ")};
}

Label label(const Match& match, const Node& node) {
  const std::string heading = phrase({match.pattern->text, for_each_text(match.pattern->partition, node)}, " ");
  return {"Match Recognize", phrase({heading, match.pattern->conditions_text()}, "; ")};
}

Label label(const General& general, const Node& node) {
  return {"General", phrase({general.procedure->text(), for_each_text(general.keys[0], node)}, " ")};
}

Label label(const Apply& apply, const Node& /*node*/) { return {"Apply", apply.procedure->text()}; }

Label label(const Rollup& rollup, const Node& /*node*/) {
  return {rollup.spec->periodic ? "Periodic Rollup" : "Continuous Rollup", rollup.text};
}

Label label(const Ship& ship, const Node& /*node*/) {
  return {"Ship", fmt::format("{} part{}", ship.parts.size(), ship.parts.size() == 1 ? "" : "s")};
}

Label label(const Expand& expand, const Node& /*node*/) {
  return {"Expand", fmt::format("{} grouping sets", expand.lists.size())};
}

Label label(const Approximate& approximate, const Node& /*node*/) {
  return {approximate.how->name, approximate.how->detail};
}

Label label(const GroupingSets& /*sets*/, const Node& /*node*/) { throw std::logic_error("a plan was not lowered"); }

void describe_node(const NodePtr& node, int depth, Repeats& repeats, std::vector<OperatorDescription>& lines) {
  if (const Repeats::Visit visit = repeats.visit(node); visit.number != 0) {
    lines.push_back({depth++, visit.is_last ? "Shared Subplan" : "Reused Subplan", std::to_string(visit.number)});
    if (!visit.is_last) return;
  }
  // A projection is done by the operator under it.
  if (!is_projection(node)) {
    Label own = std::visit([&](const auto& op) { return label(op, *node); }, node->op);
    lines.push_back({depth++, std::move(own.name), std::move(own.detail), std::move(own.variant)});
  }
  for (const NodePtr& input : node->inputs) describe_node(input, depth, repeats, lines);
}

}  // namespace

std::vector<OperatorDescription> describe(const Plan& plan) {
  std::vector<OperatorDescription> lines{{0, plan.root->edge == Edge::kStream ? "Stream Output" : "Relation Output",
                                          listed(plan.root->fields, &Field::name)}};
  Repeats repeats(plan.root);
  describe_node(plan.root, 1, repeats, lines);
  return lines;
}

}  // namespace dsms::plan
