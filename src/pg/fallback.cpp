#include "pg/fallback.hpp"

#include "pg/lasting_context.hpp"
#include "pg/shortcuts.hpp"
#include "pg/types.hpp"
#include "pg/version.hpp"

extern "C" {
#include <access/transam.h>
#include <executor/executor.h>
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <utils/memutils.h>
#include <utils/ruleutils.h>
}

namespace dsms::pg {

namespace {

// Of users or of extensions. Their types and a domain's checks may call any.
bool has_added_code(Node* node, void* context) {
  if (node == nullptr) return false;
  const auto is_added = [](Oid function, void* /*context*/) { return function >= FirstNormalObjectId; };
  return IsA(node, CoerceToDomain) || check_functions_in_node(node, is_added, nullptr) ||
         (IsA(node, Param) && exprType(node) >= FirstNormalObjectId) ||
         expression_tree_walker(node, tree_callback(has_added_code), context);
}

engine::Function::Traits traits_of(Node* tree) {
  const bool is_immutable = !call(contain_mutable_functions, tree);
  return {sql_text(tree), true, is_immutable, is_immutable && !call(has_added_code, tree, nullptr)};
}

// What PostgreSQL's own immutable functions raise follows from their arguments, whatever its class.
bool follows_from_arguments(const Error& error) {
  const int category = ERRCODE_TO_CATEGORY(error.sqlstate());
  return category == ERRCODE_FEATURE_NOT_SUPPORTED || category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
         category == ERRCODE_PROGRAM_LIMIT_EXCEEDED || category == ERRCODE_INTERNAL_ERROR;
}

class ForeignFunction final : public engine::Function {
 public:
  ForeignFunction(Node* tree, const std::vector<engine::ExprPtr>& arguments)
      : Function(traits_of(tree)), result_(call(exprType, tree)), shortcut_(shortcut_for(tree)) {
    tree_ = copy_into(memory_, reinterpret_cast<Expr*>(tree));
    for (const auto& argument : arguments) {
      parameters_.push_back({argument->type.sql.oid, Converter(argument->type.sql.oid)});
    }
  }

  engine::ColumnPtr apply(const engine::Batch& arguments, engine::Failures& failures) const override {
    if (engine::ColumnPtr quick = shortcut_ ? shortcut_(arguments) : nullptr) return quick;
    auto result = engine::make_column(result_.storage(), arguments.size());
    for (engine::RowId row = 0; row < arguments.size();) {
      bool started = false;
      try {
        in_subtransaction([&] { call([&] { run(arguments, *result, row, started); }); });
      } catch (const Error& error) {
        const bool is_about_row = error.is_about_data() || (traits().harmless && follows_from_arguments(error));
        if (!is_about_row || !started || row == arguments.size()) throw;
        failures.push_back({row, unpack_sql_state(error.sqlstate()), error.what()});
        result->set_null(row++);
      }
    }
    return result;
  }

  bool same(const Function& other) const override {
    return call(equal, tree_, static_cast<const ForeignFunction&>(other).tree_);
  }

 private:
  struct Parameter {
    Oid type;
    Converter converter;
  };

  // Runs from `row` on, and leaves it at the row that raises an error. The executor's state belongs to the
  // subtransaction, so nothing that an error leaves half done is used again.
  void run(const engine::Batch& arguments, engine::Column& result, engine::RowId& row, bool& started) const {
    MemoryContext previous = MemoryContextSwitchTo(CurTransactionContext);
    EState* executor = CreateExecutorState();
    MemoryContextSwitchTo(executor->es_query_cxt);
    ParamListInfo list = executor->es_param_list_info = makeParamList(static_cast<int>(parameters_.size()));
    ExprState* state = ExecInitExpr(tree_, nullptr);
    ExprContext* context = CreateExprContext(executor);
    MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    for (started = true; row < arguments.size(); ++row) {
      CHECK_FOR_INTERRUPTS();
      for (size_t i = 0; i < parameters_.size(); ++i) {
        const engine::Column& column = arguments.column(i);
        const bool is_null = column.is_null(row);
        const Datum value = is_null ? 0 : parameters_[i].converter.load(column, row);
        list->params[i] = {value, is_null, PARAM_FLAG_CONST, parameters_[i].type};
      }
      bool is_null = false;
      const Datum value = ExecEvalExpr(state, context, &is_null);
      result_.store(value, is_null, result, row);
      ResetExprContext(context);
    }
    MemoryContextSwitchTo(previous);
    FreeExecutorState(executor);
  }

  LastingContext memory_ = make_lasting_context();
  Expr* tree_;
  Converter result_;
  Shortcut shortcut_;
  std::vector<Parameter> parameters_;
};

}  // namespace

engine::SqlType sql_type_of(const Node* expression) {
  return call([&] { return engine::SqlType{exprType(expression), exprTypmod(expression), exprCollation(expression)}; });
}

Node* make_parameter(size_t index, const engine::SqlType& type) {
  Param* parameter = call([] { return makeNode(Param); });
  parameter->paramkind = PARAM_EXTERN;
  parameter->paramid = static_cast<int>(index) + 1;
  parameter->paramtype = type.oid;
  parameter->paramtypmod = type.modifier;
  parameter->paramcollid = type.collation;
  parameter->location = -1;
  return reinterpret_cast<Node*>(parameter);
}

engine::ExprPtr foreign_expr(Node* tree, std::vector<engine::ExprPtr> arguments) {
  auto function = std::make_shared<ForeignFunction>(tree, arguments);
  return call_expr(engine::Op::kForeign, std::move(function), engine_type(sql_type_of(tree)), std::move(arguments));
}

std::string sql_text(Node* tree) { return call(deparse_expression, call(printable, tree, nullptr), NIL, false, false); }

}  // namespace dsms::pg
