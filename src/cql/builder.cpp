#include "cql/builder.hpp"

#include <algorithm>

#include "pg/guard.hpp"

namespace dsms::cql {

namespace {

constexpr size_t kMostNodes = 2000;
constexpr size_t kMostFields = 200000;

pg::Error too_large(size_t limit, const char* what) {
  return pg::Error(ERRCODE_STATEMENT_TOO_COMPLEX, fmt::format("query needs more than {} {}", limit, what))
      .detail("A view or a CTE counts once for each place where it is read.")
      .hint("Register some of the parts as queries of their own.");
}

}  // namespace

NodePtr Builder::add(plan::Node node) {
  pg::check_for_interrupts();
  fields_ += node.fields.size();
  if (++nodes_ > kMostNodes) throw too_large(kMostNodes, "operators");
  if (fields_ > kMostFields) throw too_large(kMostFields, "columns in all its operators");
  return std::make_shared<const plan::Node>(std::move(node));
}

NodePtr Builder::filter(const NodePtr& input, ExprPtr condition) {
  return add({plan::Filter{std::move(condition)}, {input}, input->fields, input->edge});
}

NodePtr Builder::compute(const NodePtr& input, Fields fields, std::vector<ExprPtr> values) {
  return add({plan::Compute{std::move(values)}, {input}, std::move(fields), input->edge});
}

NodePtr Builder::extend(const NodePtr& input, const Field& field, ExprPtr value) {
  std::vector<ExprPtr> values = column_exprs(input->fields);
  values.push_back(std::move(value));
  return compute(input, concatenated(input->fields, {field}), std::move(values));
}

NodePtr Builder::join(plan::JoinKind kind, const NodePtr& left, const NodePtr& right, ExprPtr condition) {
  const plan::Edge edge = left->edge == plan::Edge::kStream ? left->edge : right->edge;
  return add({plan::Join{kind, std::move(condition)}, {left, right}, concatenated(left->fields, right->fields), edge});
}

NodePtr Builder::window(const NodePtr& stream, plan::Window window) {
  return add({std::move(window), {stream}, stream->fields, plan::Edge::kRelation});
}

NodePtr Builder::distinct(const NodePtr& relation) {
  // With no key at all there would be a row even when the input has none.
  const NodePtr input = relation->fields.empty()
                            ? extend(relation, field("present", engine::boolean_type()), engine::boolean_expr(true))
                            : relation;
  Fields keys;
  for (const Field& column : input->fields) keys.push_back(field(column.name, column.type));
  return add({plan::Aggregate{column_exprs(input->fields), {}}, {input}, std::move(keys), plan::Edge::kRelation});
}

Fields concatenated(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<ExprPtr> column_exprs(const Fields& fields) {
  std::vector<ExprPtr> columns(fields.size());
  std::ranges::transform(fields, columns.begin(), engine::column_expr);
  return columns;
}

}  // namespace dsms::cql
