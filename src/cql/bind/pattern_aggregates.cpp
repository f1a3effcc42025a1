// Aggregates over the rows of a match. One that is read at each row is kept up as a fold, if it can be. The others are
// totals, which cost nothing until they are read, and then go through all the rows.
#include "cql/bind/pattern_values.hpp"
#include "cql/bind/stage.hpp"
#include "engine/pattern/running_aggregate.hpp"
#include "pg/procedure.hpp"

namespace dsms::cql {

ExprPtr PatternValues::aggregate(Aggref* call, Place place, bool is_final) {
  is_final = is_final && spec_.rows != engine::PatternSpec::Rows::kOne;
  if (!is_native(call)) return hosted_aggregate(call, is_final);
  RowReader reader{*this};
  // The variable must be known before the first of the calls that make up the aggregate is added.
  for (const TargetEntry* argument : pg::Elements<TargetEntry>(call->args)) reader.bind(as_node(argument->expr));
  reader.bind(as_node(call->aggfilter));
  return bind_aggregate(
      call, [&](Node* node) { return reader.resolve(node); },
      [&](const engine::AggregateCall& part) { return native_aggregate(part, reader.variables, place, is_final); });
}

ExprPtr PatternValues::native_aggregate(const engine::AggregateCall& call, engine::Variables variables, Place place,
                                        bool is_final) {
  const Field result = builder_.field(call);
  const ExprPtr& argument = call.argument;
  const bool counts_rows =
      argument == nullptr || (argument->op == engine::Op::kConstant && !argument->constant->is_null(0) &&
                              !call.distinct && call.function->to_text("") == engine::count_function()->to_text(""));
  if (counts_rows) return memory_.count(variables, is_final, result.name);

  const bool is_read_once =
      place.kind == Place::Kind::kMeasure && (is_final || spec_.rows == engine::PatternSpec::Rows::kOne);
  const auto split = call.distinct ? std::nullopt : call.function->split();
  if (is_read_once || !split) return memory_.total({variables, {argument}, call}, is_final, result);

  const Field partial = builder_.field("partial " + result.name, split->partial->result_type());
  const ExprPtr next = engine::extended_partial(*call.function, column_expr(partial),
                                                value_in({}, argument, {Place::Kind::kFold, variables}));
  const auto so_far = [&](size_t fold) { return memory_.folded(fold, {}, partial, nullptr); };
  return engine::finished_partial(*call.function, so_far(memory_.add_fold(variables, next, partial, so_far)));
}

ExprPtr PatternValues::hosted_aggregate(Aggref* call, bool is_final) {
  RowReader reader{*this};
  StageInput input(builder_);
  Query* select = input.select({as_node(input.add_aggregate(call, [&](Node* value) { return reader.bind(value); }))});
  select->hasAggs = true;
  const Field result = builder_.field(function_name(call->aggfnoid), type_of(call));
  const auto procedure = pg::make_procedure({.query = select, .inputs = {input.fields()}, .text = result.name});
  return memory_.total({reader.variables, input.values(), {}, procedure}, is_final, result);
}

}  // namespace dsms::cql
