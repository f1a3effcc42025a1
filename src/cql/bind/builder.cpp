#include "cql/bind/builder.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "plan/tree.hpp"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace dsms::cql {

namespace {

constexpr size_t kMostNodes = 2000;
constexpr size_t kMostJoins = 100;
constexpr size_t kMostFields = 200000;

pg::Error too_large(size_t limit, const char* what) {
  return pg::Error(ERRCODE_STATEMENT_TOO_COMPLEX, fmt::format("query needs more than {} {}", limit, what))
      .detail("A view or a CTE counts once for each place where it is read.")
      .hint("Register some of the parts as queries of their own.");
}

}  // namespace

Field Builder::field(std::string name, engine::Type type) {
  // A computed column is named by its expression, which names other columns in turn.
  constexpr int kLongestName = 200;
  if (name.size() > kLongestName) {
    name.resize(pg_mbcliplen(name.c_str(), static_cast<int>(name.size()), kLongestName));
    name += "...";
  }
  return {next_id_++, std::move(name), std::move(type)};
}

Field Builder::field(const engine::AggregateCall& call) {
  const std::string argument = call.argument == nullptr ? "*" : engine::to_text(call.argument);
  return field(call.function->to_text((call.distinct ? "DISTINCT " : "") + argument), call.function->result_type());
}

Fields Builder::renewed(Fields fields) {
  for (Field& column : fields) column.id = next_id_++;
  return fields;
}

NodePtr Builder::add(plan::Node node) {
  pg::check_for_interrupts();
  // A node that is read twice runs twice.
  size_t tree_size = 1;
  for (const NodePtr& input : node.inputs) tree_size += tree_sizes_.at(input);
  fields_ += node.fields.size();
  if (std::max(++nodes_, tree_size) > kMostNodes) throw too_large(kMostNodes, "operators");
  if (fields_ > kMostFields) throw too_large(kMostFields, "columns in all its operators");
  return tree_sizes_.emplace(std::make_shared<const plan::Node>(std::move(node)), tree_size).first->first;
}

NodePtr Builder::one_row() { return add({plan::Values{engine::Batch(1)}, {}, {}}); }

NodePtr Builder::filter(const NodePtr& input, const Exprs& terms) {
  if (terms.empty()) return input;
  return add({plan::Filter{engine::conjunction(terms)}, {input}, input->fields, input->edge});
}

NodePtr Builder::compute(const NodePtr& input, Fields fields, Exprs values) {
  return add({plan::Compute{std::move(values)}, {input}, std::move(fields), input->edge});
}

NodePtr Builder::extend(const NodePtr& input, const Field& field, ExprPtr value) {
  Exprs values = column_exprs(input->fields);
  values.push_back(std::move(value));
  return compute(input, concatenated(input->fields, {field}), std::move(values));
}

Field Builder::column(NodePtr& rows, const ExprPtr& value) {
  if (value->op == engine::Op::kColumn) return {value->column, value->text, value->type};
  rows = extend(rows, field(value), value);
  return rows->fields.back();
}

NodePtr Builder::join(plan::Join join, const NodePtr& left, const NodePtr& right) {
  using enum plan::JoinKind;
  if (++joins_ > kMostJoins) throw too_large(kMostJoins, "joins");
  const bool has_pairs = join.kind != kSemi && join.kind != kAnti && join.kind != kMark;
  Fields fields = has_pairs ? concatenated(left->fields, right->fields) : left->fields;
  if (join.kind == kMark || join.kind == kSingle) {
    fields.push_back(field(join.kind == kMark ? "found" : "several", engine::boolean_type()));
  }
  const plan::Edge edge = left->edge == plan::Edge::kStream ? left->edge : right->edge;
  return add({std::move(join), {left, right}, std::move(fields), edge});
}

NodePtr Builder::window(const NodePtr& stream, plan::Window window) {
  return add({std::move(window), {stream}, stream->fields});
}

NodePtr Builder::distinct(const NodePtr& relation, Fields keys) {
  NodePtr input = relation;
  // With no key at all there would be a row even when the input has none.
  if (keys.empty()) keys.push_back(column(input, engine::boolean_expr(true)));
  return add({plan::Aggregate{column_exprs(keys), {}}, {input}, renewed(keys)});
}

NodePtr Builder::top(const NodePtr& relation, plan::TopK top) {
  return add({std::move(top), {relation}, concatenated(relation->fields, {field("number", engine::bigint_type())})});
}

Fields first_fields(const NodePtr& node, size_t count) {
  return {node->fields.begin(), node->fields.begin() + static_cast<ptrdiff_t>(count)};
}

Exprs column_exprs(const Fields& fields) {
  Exprs columns(fields.size());
  std::ranges::transform(fields, columns.begin(), engine::column_expr);
  return columns;
}

std::vector<engine::ColumnId> column_ids(const Fields& fields) {
  std::vector<engine::ColumnId> ids(fields.size());
  std::ranges::transform(fields, ids.begin(), &Field::id);
  return ids;
}

bool reads_any(const ExprPtr& value, const NodePtr& node) {
  const std::set<engine::ColumnId> read = engine::columns_of(value);
  return std::ranges::any_of(node->fields, [&](const Field& field) { return read.contains(field.id); });
}

bool reads_only(const Exprs& values, const NodePtr& node) {
  return std::ranges::all_of(values,
                             [&](const ExprPtr& value) { return !value || plan::reads_only(value, node->fields); });
}

}  // namespace dsms::cql
