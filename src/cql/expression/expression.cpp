#include "cql/expression/expression.hpp"

#include <algorithm>
#include <map>

#include "cql/expression/kernels.hpp"
#include "cql/tree/tree.hpp"
#include "engine/expression/comparison.hpp"
#include "pg/fallback.hpp"
#include "pg/guard.hpp"
#include "pg/types.hpp"
#include "pg/version.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <utils/array.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

using engine::ExprPtr;
using engine::make_expr;
using engine::Op;

namespace {

// Up to this many comparisons of a column of integers take less time than one look-up in a hash table.
constexpr size_t kLongestComparedList = 12;
// Beyond these, PostgreSQL's evaluator takes over. NULLIF and the like repeat an argument, so nested ones could make a
// tree of any size.
constexpr size_t kDeepestNativeTree = 500;
constexpr size_t kMostRepeats = 16;

template <typename T>
T& as(void* node) {
  return *static_cast<T*>(node);
}

// A copy of the tree, with each outermost expression replaced for which `replace` gives anything but nullptr.
Node* rewrite(Node* tree, const std::function<Node*(Node*)>& replace) {
  return rewrite_tree(
      tree, [&](Node* node, int /*depth*/) { return is_value(node) && !IsA(node, Const) ? replace(node) : nullptr; });
}

Node* parameter_for(const ExprPtr& value, const engine::SqlType& type, Exprs& parameters) {
  pg::check_for_interrupts();
  const size_t index =
      std::ranges::find_if(
          parameters,
          [&](const ExprPtr& other) { return same_expr(value, other) && value->type.sql.oid == other->type.sql.oid; }) -
      parameters.begin();
  if (index == parameters.size()) parameters.push_back(value);
  return pg::make_parameter(index, type);
}

// A value of any composite type may stand for a record, but is stored in another way.
bool is_record(const engine::Type& type) { return type.sql.oid == RECORDOID; }

ExprPtr negated(ExprPtr value) { return make_expr(Op::kNot, {std::move(value)}); }

// The elements of an array that is constant or spelled out, as expressions.
List* elements_of(Node* array) {
  if (IsA(array, ArrayExpr)) return as<ArrayExpr>(array).multidims ? NIL : as<ArrayExpr>(array).elements;
  if (!IsA(array, Const) || as<Const>(array).constisnull) return NIL;
  ArrayType* values = DatumGetArrayTypeP(as<Const>(array).constvalue);
  const Oid type = ARR_ELEMTYPE(values);
  List* elements = NIL;
  Datum value = 0;
  bool is_null = false;
  for (ArrayIterator next = array_create_iterator(values, 0, nullptr); array_iterate(next, &value, &is_null);) {
    elements = lappend(elements,
                       makeConst(type, -1, exprCollation(array), get_typlen(type), value, is_null, get_typbyval(type)));
  }
  return elements;
}

// `x = a OR x = b ...` as one look-up, where that is quicker.
ExprPtr any_of(Exprs terms) {
  const auto is_member_test = [&](const ExprPtr& term) {
    return term->op == Op::kEqual && term->arguments[1]->op == Op::kConstant;
  };
  if (terms.size() == 1) return terms[0];
  if (!std::ranges::all_of(terms, is_member_test)) return make_expr(Op::kOr, std::move(terms));
  const ExprPtr& value = terms[0]->arguments[0];
  if (value->op == Op::kColumn && value->type.storage <= engine::Storage::kInt64 &&
      terms.size() <= kLongestComparedList) {
    return make_expr(Op::kOr, std::move(terms));
  }
  auto members = engine::make_column(value->type.storage, 0);
  std::string text;
  for (const ExprPtr& term : terms) {
    members->append(*term->arguments[1]->constant, 1);
    text += (text.empty() ? "" : ", ") + term->arguments[1]->text;
  }
  return membership_expr(value, std::move(members), text);
}

// Binds a tree whose constants are folded, and in which parameters stand for what was resolved.
class Binder {
 public:
  explicit Binder(Exprs resolved) : resolved_(std::move(resolved)) {}

  ExprPtr bind(void* expression) {
    auto* node = static_cast<Node*>(expression);
    const ExprPtr bound = native(node);
    return bound ? bound : foreign(node);
  }

 private:
  ExprPtr foreign(Node* tree) {
    Exprs arguments;
    Node* rest = rewrite(tree, [&](Node* node) -> Node* {
      const ExprPtr part = native(node);
      const bool is_argument = part && (IsA(node, Param) || !can_fail(part));
      return is_argument ? parameter_for(part, pg::sql_type_of(node), arguments) : nullptr;
    });
    return pg::foreign_expr(rest, std::move(arguments));
  }

  // nullptr unless the topmost operation is native.
  ExprPtr native(Node* node) {
    if (const auto known = natives_.find(node); known != natives_.end()) return known->second;
    pg::call(check_stack_depth);
    pg::check_for_interrupts();
    const ExprPtr bound = translate(node);
    return natives_[node] = bound && (IsA(node, Param) || is_modest(bound)) ? bound : nullptr;
  }

  struct Extent {
    size_t nodes = 1;
    size_t depth = 1;
  };

  bool is_modest(const ExprPtr& tree) {
    const Extent extent = extent_of(tree);
    return extent.depth <= kDeepestNativeTree && extent.nodes <= kMostRepeats * extents_.size();
  }

  Extent extent_of(const ExprPtr& tree) {
    if (const auto known = extents_.find(tree); known != extents_.end()) return known->second;
    Extent whole;
    for (const ExprPtr& argument : tree->arguments) {
      const Extent part = extent_of(argument);
      whole = {whole.nodes + part.nodes, std::max(whole.depth, part.depth + 1)};
    }
    return extents_[tree] = whole;
  }

  ExprPtr translate(Node* node) {
    switch (nodeTag(node)) {
      case T_Param: return resolved_[as<Param>(node).paramid - 1];
      case T_Const: return constant(node);
      case T_RelabelType: return relabel(node);
      case T_FuncExpr: return native_call(as<FuncExpr>(node).funcid, type_of(node), bind_all(as<FuncExpr>(node).args));
      case T_OpExpr:
        return operation(as<OpExpr>(node).opno, as<OpExpr>(node).inputcollid, type_of(node),
                         bind_all(as<OpExpr>(node).args));
      case T_DistinctExpr: return distinct(as<OpExpr>(node));
      case T_NullIfExpr: return null_if(node);
      case T_ScalarArrayOpExpr: return quantified(as<ScalarArrayOpExpr>(node));
      case T_RowCompareExpr: return row_comparison(as<RowCompareExpr>(node));
      case T_BoolExpr: return connective(as<BoolExpr>(node));
      case T_NullTest: return null_test(as<NullTest>(node));
      case T_BooleanTest: return boolean_test(as<BooleanTest>(node));
      case T_CoalesceExpr: return choice(Op::kCoalesce, node, bind_all(as<CoalesceExpr>(node).args));
      case T_MinMaxExpr: return outermost(node);
      case T_CaseExpr: return cases(node);
      default: return nullptr;
    }
  }

  Exprs bind_all(const List* nodes) {
    Exprs bound;
    for (Node* node : pg::Elements<Node>(nodes)) bound.push_back(bind(node));
    return bound;
  }

  const engine::Type& type_of(const Node* node) {
    const engine::SqlType type = pg::sql_type_of(node);
    const auto [entry, is_new] = types_.try_emplace({type.oid, type.modifier, type.collation});
    if (is_new) entry->second = pg::engine_type(type);
    return entry->second;
  }

  ExprPtr constant(Node* node) {
    const Const& value = as<Const>(node);
    const pg::Converter converter(value.consttype);
    auto column = engine::make_column(converter.storage(), 1);
    pg::call([&] { converter.store(value.constvalue, value.constisnull, *column, 0); });
    return constant_expr(type_of(node), std::move(column), pg::sql_text(node));
  }

  ExprPtr relabel(Node* node) {
    const ExprPtr value = bind(as<RelabelType>(node).arg);
    const engine::Type& type = type_of(node);
    if (value->type.storage != type.storage || value->op == Op::kForeign || is_record(type)) return nullptr;
    return converted(value, type, as<RelabelType>(node).relabelformat == COERCE_EXPLICIT_CAST);
  }

  static ExprPtr operation(Oid op, Oid collation, const engine::Type& result, const Exprs& arguments) {
    const ExprPtr call = native_call(pg::call(get_opcode, op), result, arguments);
    return call ? call : native_comparison(op, collation, arguments);
  }

  ExprPtr equality(const OpExpr& node) {
    const ExprPtr equal = native_comparison(node.opno, node.inputcollid, bind_all(node.args));
    return equal && equal->op == Op::kEqual ? equal : nullptr;
  }

  ExprPtr distinct(const OpExpr& node) {
    const ExprPtr equal = equality(node);
    return equal ? negated(make_expr(Op::kNotDistinct, equal->arguments)) : nullptr;
  }

  ExprPtr null_if(Node* node) {
    const ExprPtr equal = equality(as<OpExpr>(node));
    if (!equal) return nullptr;
    return choice(Op::kCase, node, {equal, null_expr(type_of(node)), bind(linitial(as<OpExpr>(node).args))});
  }

  ExprPtr quantified(const ScalarArrayOpExpr& node) {
    const ExprPtr value = bind(linitial(node.args));
    Exprs terms;
    for (Node* element : pg::Elements<Node>(pg::call(elements_of, static_cast<Node*>(lsecond(node.args))))) {
      const ExprPtr other = bind(element);
      const ExprPtr term = operation(node.opno, node.inputcollid, engine::boolean_type(), {value, other});
      if (!term || can_fail(other)) return nullptr;
      terms.push_back(node.useOr ? term : negated(term));
    }
    if (terms.empty()) return nullptr;
    return node.useOr ? any_of(std::move(terms)) : negated(any_of(std::move(terms)));
  }

  // The first pair that is not known to be equal decides, or else the last.
  ExprPtr row_comparison(const RowCompareExpr& node) {
    Exprs branches;
    for (int i = 0; i < list_length(node.opnos); ++i) {
      const Exprs pair = {bind(list_nth(node.largs, i)), bind(list_nth(node.rargs, i))};
      const Oid collation = list_nth_oid(node.inputcollids, i);
      const ExprPtr order = native_comparison(list_nth_oid(node.opnos, i), collation, pair);
      if (!order) return nullptr;
      if (i + 1 < list_length(node.opnos)) {
        const ExprPtr equal = make_expr(Op::kEqual, order->arguments);
        branches.push_back(negated(make_expr(Op::kCoalesce, {equal, engine::boolean_expr(false)})));
      }
      branches.push_back(order);
    }
    return make_expr(Op::kCase, std::move(branches));
  }

  ExprPtr connective(const BoolExpr& node) {
    const Op op = node.boolop == AND_EXPR ? Op::kAnd : node.boolop == OR_EXPR ? Op::kOr : Op::kNot;
    return make_expr(op, bind_all(node.args));
  }

  ExprPtr null_test(const NullTest& node) {
    if (node.argisrow) return nullptr;
    const ExprPtr is_null = make_expr(Op::kIsNull, {bind(node.arg)});
    return node.nulltesttype == IS_NULL ? is_null : negated(is_null);
  }

  ExprPtr boolean_test(const BooleanTest& node) {
    const ExprPtr value = bind(node.arg);
    const auto or_else = [&](bool unknown) { return make_expr(Op::kCoalesce, {value, engine::boolean_expr(unknown)}); };
    switch (node.booltesttype) {
      case IS_TRUE: return or_else(false);
      case IS_NOT_TRUE: return negated(or_else(false));
      case IS_FALSE: return negated(or_else(true));
      case IS_NOT_FALSE: return or_else(true);
      case IS_UNKNOWN: return make_expr(Op::kIsNull, {value});
      case IS_NOT_UNKNOWN: break;
    }
    return negated(make_expr(Op::kIsNull, {value}));
  }

  ExprPtr choice(Op op, const Node* node, Exprs arguments) {
    if (is_record(type_of(node))) return nullptr;
    return std::make_shared<const engine::Expr>(engine::Expr{op, type_of(node), std::move(arguments)});
  }

  ExprPtr outermost(Node* node) {
    const MinMaxExpr& call = as<MinMaxExpr>(node);
    if (call.minmaxtype != INT4OID && call.minmaxtype != INT8OID) return nullptr;
    return outermost_expr(call.op == IS_GREATEST, type_of(node), bind_all(call.args));
  }

  ExprPtr cases(Node* node) {
    const CaseExpr& whole = as<CaseExpr>(node);
    Exprs branches;
    for (const CaseWhen* branch : pg::Elements<CaseWhen>(whole.args)) {
      branches.push_back(whole.arg != nullptr ? case_match(whole.arg, branch->expr) : bind(branch->expr));
      if (!branches.back()) return nullptr;
      branches.push_back(bind(branch->result));
    }
    branches.push_back(bind(whole.defresult));
    return choice(Op::kCase, node, std::move(branches));
  }

  // In `CASE x WHEN y`, the condition compares a placeholder for x with y.
  ExprPtr case_match(Expr* subject, Expr* condition) {
    if (!IsA(condition, OpExpr)) return nullptr;
    const OpExpr& test = as<OpExpr>(condition);
    const ExprPtr value = bind(subject);
    if (!IsA(linitial(test.args), CaseTestExpr) || value->op == Op::kForeign) return nullptr;
    return native_comparison(test.opno, test.inputcollid, {value, bind(llast(test.args))});
  }

  Exprs resolved_;
  std::map<const Node*, ExprPtr> natives_;
  std::map<ExprPtr, Extent> extents_;
  std::map<std::tuple<Oid, int32, Oid>, engine::Type> types_;
};

}  // namespace

ExprPtr bind_expression(Node* expression, const Resolver& resolve) {
  // Resolving comes first, since folding would change the grouped expressions that the resolver looks for.
  Exprs resolved;
  Node* tree = rewrite(expression, [&](Node* node) -> Node* {
    if (const ExprPtr value = resolve(node)) return parameter_for(value, pg::sql_type_of(node), resolved);
    if (IsA(node, Var) || IsA(node, Param) || IsA(node, Aggref) || IsA(node, SubLink) || IsA(node, WindowFunc) ||
        IsA(node, GroupingFunc)) {
      throw pg::Error(ERRCODE_INTERNAL_ERROR, "an expression reads a value that its query does not supply");
    }
    return nullptr;
  });
  tree = pg::call(eval_const_expressions, nullptr, tree);
  pg::call(fix_opfuncids, tree);
  return Binder(std::move(resolved)).bind(tree);
}

}  // namespace dsms::cql
