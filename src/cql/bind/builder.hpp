// Makes the nodes of one logical plan.
#pragma once

#include <map>

#include "engine/expression/fields.hpp"
#include "pg/postgres.hpp"
#include "plan/node.hpp"

namespace dsms::cql {

using engine::ExprPtr;
using engine::Field;
using engine::Fields;
using plan::NodePtr;
using Exprs = std::vector<ExprPtr>;
using Names = std::vector<std::string>;

// Gives each column its id, and refuses a plan that grows too large.
class Builder {
 public:
  Field field(std::string name, engine::Type type);
  Field field(const ExprPtr& value) { return field(engine::to_text(value), value->type); }
  Field field(const engine::AggregateCall& call);
  // The same, with new ids.
  Fields renewed(Fields fields);
  engine::ColumnId next_id() const { return next_id_; }

  NodePtr add(plan::Node node);
  // One row, with no columns.
  NodePtr one_row();
  NodePtr filter(const NodePtr& input, const Exprs& terms);
  NodePtr compute(const NodePtr& input, Fields fields, Exprs values);
  // The input's fields, and one more.
  NodePtr extend(const NodePtr& input, const Field& field, ExprPtr value);
  // A field of `rows` that has the value. They are extended if there is none.
  Field column(NodePtr& rows, const ExprPtr& value);
  // A new boolean, for the kinds that have one, is the last field.
  NodePtr join(plan::Join join, const NodePtr& left, const NodePtr& right);
  NodePtr window(const NodePtr& stream, plan::Window window);
  // The result has a new field for each of the keys, in order, and may have more.
  NodePtr distinct(const NodePtr& relation, Fields keys);
  // The number is the last field.
  NodePtr top(const NodePtr& relation, plan::TopK top);

 private:
  engine::ColumnId next_id_ = 0;
  size_t nodes_ = 0;
  size_t joins_ = 0;
  size_t fields_ = 0;
  std::map<NodePtr, size_t> tree_sizes_;
};

Fields first_fields(const NodePtr& node, size_t count);
Exprs column_exprs(const Fields& fields);
std::vector<engine::ColumnId> column_ids(const Fields& fields);
// Of the node's fields.
bool reads_any(const ExprPtr& value, const NodePtr& node);
bool reads_only(const Exprs& values, const NodePtr& node);

}  // namespace dsms::cql
