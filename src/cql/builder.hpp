// Makes the nodes of one logical plan.
#pragma once

#include "pg/postgres.hpp"
#include "plan/node.hpp"

namespace dsms::cql {

using engine::ExprPtr;
using engine::Field;
using engine::Fields;
using plan::NodePtr;

// Gives each column its id, and refuses a plan that grows too large.
class Builder {
 public:
  Field field(std::string name, engine::Type type) { return {next_id_++, std::move(name), std::move(type)}; }
  engine::ColumnId next_id() const { return next_id_; }

  NodePtr add(plan::Node node);
  NodePtr filter(const NodePtr& input, ExprPtr condition);
  NodePtr compute(const NodePtr& input, Fields fields, std::vector<ExprPtr> values);
  // The input's fields, and one more.
  NodePtr extend(const NodePtr& input, const Field& field, ExprPtr value);
  NodePtr join(plan::JoinKind kind, const NodePtr& left, const NodePtr& right, ExprPtr condition);
  NodePtr window(const NodePtr& stream, plan::Window window);
  // The result has a new field for each of the input's, in order, and may have more.
  NodePtr distinct(const NodePtr& relation);

 private:
  engine::ColumnId next_id_ = 0;
  size_t nodes_ = 0;
  size_t fields_ = 0;
};

Fields concatenated(Fields first, const Fields& second);
std::vector<ExprPtr> column_exprs(const Fields& fields);

}  // namespace dsms::cql
