// Expressions that the engine leaves to PostgreSQL's evaluator.
#pragma once

#include "engine/expression/expr.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

engine::SqlType sql_type_of(const Node* expression);

// Stands for argument `index`, counted from 0.
Node* make_parameter(size_t index, const engine::SqlType& type);

// `tree` is ready to run, and reads nothing but parameters. It is copied.
engine::ExprPtr foreign_expr(Node* tree, std::vector<engine::ExprPtr> arguments);

// An expression with no columns, as SQL.
std::string sql_text(Node* tree);

}  // namespace dsms::pg
