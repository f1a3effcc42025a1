#include "engine/expression/expr.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <typeinfo>

namespace dsms::engine {

namespace {

// The host's numbers for the types that plans make by themselves.
constexpr uint32_t kBooleanOid = 16;
constexpr uint32_t kByteaOid = 17;
constexpr uint32_t kBigintOid = 20;
constexpr uint32_t kIntegerOid = 23;
constexpr uint32_t kTimestampOid = 1184;

ExprPtr share(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

bool any_function(const ExprPtr& expr, bool (*test)(const Function::Traits&)) {
  return (expr->function && test(expr->function->traits())) ||
         std::ranges::any_of(expr->arguments, [&](const ExprPtr& argument) { return any_function(argument, test); });
}

bool same_function(const Function& left, const Function& right) {
  return typeid(left) == typeid(right) && left.traits().text == right.traits().text && left.same(right);
}

// Puts the arguments for $1, $2, ... outside quotes.
std::string fill_in(const std::string& text, const std::vector<std::string>& arguments) {
  std::string filled;
  char quote = 0;
  const char* end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char character = *next++;
    if (character == '$' && quote == 0) {
      size_t number = 0;
      const char* after = std::from_chars(next, end, number).ptr;
      if (number >= 1 && number <= arguments.size()) {
        filled += arguments[number - 1];
        next = after;
        continue;
      }
    }
    if (character == quote) {
      quote = 0;
    } else if (quote == 0 && (character == '\'' || character == '"')) {
      quote = character;
    }
    filled += character;
  }
  return filled;
}

std::string case_text(const std::vector<std::string>& arguments) {
  std::string text = "CASE";
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    text += fmt::format(" WHEN {} THEN {}", arguments[i], arguments[i + 1]);
  }
  return fmt::format("{} ELSE {} END", text, arguments.back());
}

}  // namespace

Type boolean_type() { return {Storage::kBool, {kBooleanOid}}; }
Type bytea_type() { return {Storage::kBytes, {kByteaOid}}; }
Type integer_type() { return {Storage::kInt32, {kIntegerOid}}; }
Type bigint_type() { return {Storage::kInt64, {kBigintOid}}; }
Type timestamp_type() { return {Storage::kInt64, {kTimestampOid}}; }

ExprPtr column_expr(const Field& field) {
  return share({.op = Op::kColumn, .type = field.type, .arguments = {}, .column = field.id, .text = field.name});
}

ExprPtr constant_expr(const Type& type, ColumnPtr value, std::string text) {
  return share({.type = type, .arguments = {}, .constant = std::move(value), .text = std::move(text)});
}

ExprPtr null_expr(const Type& type) { return constant_expr(type, null_column(type.storage, 1), "NULL"); }

ExprPtr boolean_expr(bool value) {
  return constant_expr(boolean_type(), filled_column<Bool>(Storage::kBool, 1, value), value ? "true" : "false");
}

ExprPtr integer_expr(int32_t value) {
  return constant_expr(integer_type(), filled_column(Storage::kInt32, 1, value), std::to_string(value));
}

ExprPtr bigint_expr(int64_t value) {
  return constant_expr(bigint_type(), filled_column(Storage::kInt64, 1, value), std::to_string(value));
}

ExprPtr make_expr(Op op, std::vector<ExprPtr> arguments) {
  if (op == Op::kNot && arguments[0]->op == Op::kNot) return arguments[0]->arguments[0];
  Type type = op == Op::kCoalesce || op == Op::kCase ? arguments.back()->type : boolean_type();
  return share({.op = op, .type = std::move(type), .arguments = std::move(arguments)});
}

ExprPtr call_expr(Op op, FunctionPtr function, const Type& type, std::vector<ExprPtr> arguments) {
  return share({.op = op, .type = type, .arguments = std::move(arguments), .function = std::move(function)});
}

std::vector<ExprPtr> conjuncts(const ExprPtr& condition) {
  if (condition->op == Op::kConstant && *condition->constant->values<Bool>() != 0) return {};
  if (condition->op != Op::kAnd) return {condition};
  std::vector<ExprPtr> terms;
  for (const ExprPtr& argument : condition->arguments)
    std::ranges::move(conjuncts(argument), std::back_inserter(terms));
  return terms;
}

ExprPtr conjunction(std::vector<ExprPtr> terms) {
  if (terms.empty()) return boolean_expr(true);
  return terms.size() == 1 ? terms[0] : make_expr(Op::kAnd, std::move(terms));
}

std::set<ColumnId> columns_of(const ExprPtr& expr) {
  if (expr->op == Op::kColumn) return {expr->column};
  std::set<ColumnId> columns;
  for (const ExprPtr& argument : expr->arguments) columns.merge(columns_of(argument));
  return columns;
}

ExprPtr substitute(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement) {
  if (expr->op == Op::kColumn) {
    ExprPtr replaced = replacement(expr->column);
    return replaced ? replaced : expr;
  }
  Expr copy = *expr;
  for (ExprPtr& argument : copy.arguments) argument = substitute(argument, replacement);
  return copy.arguments == expr->arguments ? expr : share(std::move(copy));
}

bool same_values(const Column& left, const Column& right) {
  if (left.storage() != right.storage() || left.size() != right.size()) return false;
  Column both(left.storage(), 0);
  both.append(left, left.size());
  both.append(right, right.size());
  for (size_t row = 0; row < left.size(); ++row) {
    if (compare_canonically(both, row, left.size() + row) != 0) return false;
  }
  return true;
}

bool same_expr(const ExprPtr& left, const ExprPtr& right) {
  if (left == right) return true;
  if (!left || !right || left->op != right->op) return false;
  if (left->op == Op::kColumn) return left->column == right->column;
  const SqlType& one = left->type.sql;
  const SqlType& other = right->type.sql;
  if (one.oid != other.oid || one.modifier != other.modifier || one.collation != other.collation) return false;
  if (left->op == Op::kConstant) return same_values(*left->constant, *right->constant);
  return std::ranges::equal(left->arguments, right->arguments, same_expr) &&
         (!left->function || same_function(*left->function, *right->function));
}

bool can_fail(const ExprPtr& expr) {
  return any_function(expr, [](const Function::Traits& traits) { return traits.can_fail; });
}

bool is_repeatable(const ExprPtr& expr) {
  return !any_function(expr, [](const Function::Traits& traits) { return !traits.repeatable; });
}

bool is_harmless(const ExprPtr& expr) {
  return !any_function(expr, [](const Function::Traits& traits) { return !traits.harmless; });
}

std::string to_text(const ExprPtr& expr) {
  std::vector<std::string> arguments;
  std::ranges::transform(expr->arguments, std::back_inserter(arguments), to_text);
  const auto infix = [&](const char* separator) {
    std::string text = "(" + arguments[0];
    for (size_t i = 1; i < arguments.size(); ++i) text += separator + arguments[i];
    return text + ")";
  };
  switch (expr->op) {
    case Op::kColumn:
    case Op::kConstant: return expr->text;
    case Op::kAnd: return infix(" AND ");
    case Op::kOr: return infix(" OR ");
    case Op::kNot: return fmt::format("(NOT {})", arguments[0]);
    case Op::kIsNull: return fmt::format("({} IS NULL)", arguments[0]);
    case Op::kCoalesce: return "COALESCE" + infix(", ");
    case Op::kCase: return case_text(arguments);
    case Op::kEqual: return infix(" = ");
    case Op::kNotDistinct: return infix(" IS NOT DISTINCT FROM ");
    case Op::kWithin: return infix(" <<= ");
    case Op::kKernel: return fill_in(expr->function->traits().text, arguments);
    case Op::kForeign: break;
  }
  return fmt::format("postgres[{}]", fill_in(expr->function->traits().text, arguments));
}

}  // namespace dsms::engine
