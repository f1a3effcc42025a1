// Scalar expressions, as immutable trees. Plans rewrite them, and an Evaluator runs them.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "engine/data/batch.hpp"

namespace dsms::engine {

// Names a column throughout a plan, wherever it lies in a batch.
using ColumnId = uint32_t;

struct Field {
  ColumnId id = 0;
  std::string name;
  Type type;
};
using Fields = std::vector<Field>;

// A row on which a computation raised a data error.
struct Failure {
  RowId row = 0;
  std::string sqlstate;
  std::string message;
};
using Failures = std::vector<Failure>;

enum class Op : uint8_t {
  kColumn,
  kConstant,
  kAnd,  // kAnd and kOr take any number of arguments
  kOr,
  kNot,
  kIsNull,
  kCoalesce,
  kCase,         // condition, result, ..., default
  kEqual,        // the arguments agree in storage and equality, so they can be the keys of a hash join
  kNotDistinct,  // the same, but NULL equals NULL
  kWithin,       // <<= on addresses; `a >>= b` is `b <<= a`
  kKernel,       // any other native function
  kForeign,      // left to the host
};

// What a kKernel or a kForeign computes.
class Function {
 public:
  struct Traits {
    std::string text;  // SQL, with $1, $2, ... for the arguments
    bool can_fail = false;
    bool repeatable = true;
    bool harmless = true;
  };

  explicit Function(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Function() = default;

  const Traits& traits() const { return traits_; }
  // A row that fails is NULL in the result.
  virtual ColumnPtr apply(const Batch& arguments, Failures& failures) const = 0;
  // Asked only where the class, the text and all types agree.
  virtual bool same(const Function& /*other*/) const { return true; }

 private:
  Traits traits_;
};
using FunctionPtr = std::shared_ptr<const Function>;

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Expr {
  Op op = Op::kConstant;
  Type type;
  std::vector<ExprPtr> arguments;
  ColumnId column = 0;     // for kColumn
  ColumnPtr constant{};    // for kConstant: one row
  FunctionPtr function{};  // for kKernel and kForeign
  std::string text{};      // a column's name, or a constant as SQL
};

Type boolean_type();
Type bytea_type();
Type integer_type();
Type bigint_type();
Type timestamp_type();

ExprPtr column_expr(const Field& field);
ExprPtr constant_expr(const Type& type, ColumnPtr value, std::string text);
ExprPtr null_expr(const Type& type);
ExprPtr boolean_expr(bool value);
ExprPtr integer_expr(int32_t value);
ExprPtr bigint_expr(int64_t value);
// For the operations from kAnd to kWithin.
ExprPtr make_expr(Op op, std::vector<ExprPtr> arguments);
// For kKernel and kForeign.
ExprPtr call_expr(Op op, FunctionPtr function, const Type& type, std::vector<ExprPtr> arguments);

// The terms of an AND, flattened; none for a constant true. `conjunction` is the inverse.
std::vector<ExprPtr> conjuncts(const ExprPtr& condition);
ExprPtr conjunction(std::vector<ExprPtr> terms);

std::set<ColumnId> columns_of(const ExprPtr& expr);
// Puts `replacement(id)` for each column, where that is not nullptr.
ExprPtr substitute(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement);
bool same_expr(const ExprPtr& left, const ExprPtr& right);
// Whether two columns hold the very same values.
bool same_values(const Column& left, const Column& right);

// Whether some row could make it raise a data error.
bool can_fail(const ExprPtr& expr);
// Whether the same row is sure to give the same value later.
bool is_repeatable(const ExprPtr& expr);
// Whether it can be tried on any row, since at worst that row fails.
bool is_harmless(const ExprPtr& expr);

// As SQL, for explain. What the host evaluates is marked.
std::string to_text(const ExprPtr& expr);

}  // namespace dsms::engine
