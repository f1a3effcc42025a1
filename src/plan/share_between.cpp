#include "plan/share_between.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/share/shared_call.hpp"
#include "plan/techniques.hpp"

namespace dsms::plan {

// A relation's changes may be cut into batches, and ordered, differently in each query.
bool ShareMaker::can_share(const Node& node) {
  return sharer_ != nullptr && node.edge == Edge::kStream && signatures_.of(node).is_comparable;
}

ExprPtr ShareMaker::with_shared_calls(const ExprPtr& expr, const NodePtr& input) {
  if (!techniques.shared_subplans || expr->arguments.empty() || !can_share(*input)) return expr;
  engine::Expr copy = *expr;
  copy.arguments = with_shared_calls(expr->arguments, input);
  if (expr->op != engine::Op::kForeign || !expr->function->traits().repeatable)
    return copy.arguments == expr->arguments ? expr : std::make_shared<const engine::Expr>(std::move(copy));
  std::string signature =
      fmt::format("{} {} {}", signatures_.of(input).rows, signatures_.of(expr, input), type_signature(expr->type));
  for (const ExprPtr& argument : expr->arguments) signature += ' ' + type_signature(argument->type);
  return shared_call(copy, *sharer_, signature);
}

Exprs ShareMaker::with_shared_calls(Exprs exprs, const NodePtr& input) {
  for (ExprPtr& expr : exprs) expr = with_shared_calls(expr, input);
  return exprs;
}

std::unique_ptr<engine::Share> ShareMaker::panes_share(const Node& node, const engine::AggregationSpec& spec) {
  // With one group, adding rows up costs no more than comparing them.
  const bool hashes = !spec.keys.empty() || std::ranges::any_of(spec.calls, &engine::AggregateCall::distinct);
  if (!techniques.shared_subplans || !hashes || !can_share(node)) return nullptr;
  // The last aggregate of a tumbling window does the same as the partial one of a longer window, unless equal keys can
  // differ in their bits.
  Node partial = node;
  std::get<Aggregate>(partial.op).partial = true;
  const bool keys_are_plain = std::ranges::none_of(types_of(spec.input, spec.keys), &engine::Type::is_loosely_equal);
  std::string signature = fmt::format(
      "{} {} {} by {}", Signatures().of(partial).rows, fmt::join(signatures_.of(node.inputs[0]).columns, ","),
      keys_are_plain || spec.sameness == engine::Sameness::kSql, fmt::join(spec.keys, ","));
  for (const Field& field : spec.input) signature += ' ' + type_signature(field.type);
  for (const engine::AggregateCall& call : spec.calls) {
    signature += ';' + call_signature(call);
    if (call.argument) signature += fmt::format(" of {}", position_of(spec.input, call.argument->column));
  }
  std::vector<std::string> names(spec.output.size());
  std::ranges::transform(spec.output, names.begin(), &Field::name);
  return std::make_unique<engine::Share>(*sharer_, engine::SharedWork::Kind::kAggregate,
                                         fmt::format("{}", fmt::join(names, ", ")), signature);
}

engine::WindowStore ShareMaker::window_store(const Window& window, const Node& node) {
  const NodePtr& input = node.inputs[0];
  const bool keeps_rows = window.spec.range || window.spec.slide;
  engine::WindowStore store;
  if (!techniques.shared_windows || !keeps_rows || !can_share(*input)) return store;
  const Signature& signature = signatures_.of(input);
  for (size_t i = 0; i < input->fields.size(); ++i)
    store.add_column(*sharer_, input->fields[i].name, fmt::format("{} {}", signature.rows, signature.columns[i]));
  return store;
}

}  // namespace dsms::plan
