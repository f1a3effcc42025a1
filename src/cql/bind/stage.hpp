#pragma once

#include "cql/bind/builder.hpp"
#include "cql/tree/tree.hpp"

namespace dsms::cql {

// The input of a clause that runs in the general operator. Its columns are computed natively, so that a row on which
// one of them fails is set aside alone.
class StageInput {
 public:
  explicit StageInput(Builder& builder) : builder_(builder) {}

  // The next column, as the clause's query reads it.
  Node* add(ExprPtr value);
  // The same for an argument of a call that has this FILTER, or none. A constant stays as it is.
  Node* add_argument(Node* argument, const ExprPtr& filter, const std::function<ExprPtr(Node*)>& bind);
  // The call, over the columns that this adds for it.
  Aggref* add_aggregate(const Aggref* aggregate, const std::function<ExprPtr(Node*)>& bind);

  const Fields& fields() const { return fields_; }
  const Exprs& values() const { return values_; }
  NodePtr finish(const NodePtr& rows) { return builder_.compute(rows, fields_, values_); }
  // SELECT values FROM this input
  Query* select(const Nodes& values) const;

 private:
  Builder& builder_;
  Fields fields_;
  Exprs values_;
};

// The name of a function, for explain.
std::string function_name(Oid function);

}  // namespace dsms::cql
