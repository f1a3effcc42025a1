// Each is a sketch, which the engine makes, and for some a function of SQL that then reads it.
#include "cql/expression/sketches.hpp"

#include <array>

#include "cql/expression/kernels.hpp"
#include "cql/tree/markers.hpp"
#include "cql/tree/synthesis.hpp"
#include "engine/aggregate/sketches.hpp"
#include "engine/expression/evaluator.hpp"
#include "engine/sketch/hash.hpp"
#include "engine/sketch/items.hpp"
#include "engine/sketch/sketch.hpp"
#include "pg/catalog.hpp"
#include "pg/fallback.hpp"
#include "pg/sketch_types.hpp"

extern "C" {
#include <catalog/pg_collation_d.h>
#include <catalog/pg_type_d.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

using engine::ExprPtr;

namespace {

enum class SketchKind : uint8_t { kDistinct, kQuantile, kTopK, kFrequency, kWavelet, kMerge };

struct SketchAggregate {
  std::string_view name;
  SketchKind kind;
  int parameters = 0;            // the constants after the value
  const char* reader = nullptr;  // it takes the parameter that the sketch does not
};

// The first of each kind gives the sketch itself.
constexpr std::array<SketchAggregate, 11> kSketchAggregates = {{
    {"distinct_sketch", SketchKind::kDistinct},
    {"quantile_sketch", SketchKind::kQuantile},
    {"top_k_sketch", SketchKind::kTopK, 1},
    {"frequency_sketch", SketchKind::kFrequency},
    {"wavelet_sketch", SketchKind::kWavelet, 2},
    {"merge_sketches", SketchKind::kMerge},
    {"approx_count_distinct", SketchKind::kDistinct, 0, "sketch_count"},
    {"approx_percentile", SketchKind::kQuantile, 1, "sketch_percentile"},
    {"approx_histogram", SketchKind::kQuantile, 1, "sketch_histogram"},
    {"approx_top_k", SketchKind::kTopK, 1, "sketch_top_k"},
    {"approx_wavelet", SketchKind::kWavelet, 3, "sketch_wavelet"},
}};

const SketchAggregate* find_sketch_aggregate(Oid function) {
  const std::string_view name = pg::own_function_name(function);
  const auto* found = std::ranges::find(kSketchAggregates, name, &SketchAggregate::name);
  return found != kSketchAggregates.end() ? found : nullptr;
}

Node* argument_of(const Aggref* aggregate, int place) {
  return as_node(list_nth_node(TargetEntry, aggregate->args, place)->expr);
}

Node* as_text(Node* value) {
  CoerceViaIO* text = pg::call([] { return makeNode(CoerceViaIO); });
  text->arg = reinterpret_cast<Expr*>(value);
  text->resulttype = TEXTOID;
  text->resultcollid = DEFAULT_COLLATION_OID;
  text->coerceformat = COERCE_EXPLICIT_CAST;
  text->location = -1;
  return as_node(text);
}

class SketchBinder {
 public:
  SketchBinder(const Aggref* aggregate, const Resolver& resolve)
      : aggregate_(aggregate), resolve_(resolve), which_(*find_sketch_aggregate(aggregate->aggfnoid)) {}

  ExprPtr bind(const AddAggregate& add) const {
    const SketchAggregate& plain = kSketchAggregates[static_cast<size_t>(which_.kind)];
    std::string parameters;
    for (int place = 1; place <= plain.parameters; ++place) parameters += fmt::format(", {}", parameter(place));
    ExprPtr value = input();
    if (aggregate_->aggfilter != nullptr) {
      const ExprPtr filter = bind_expression(as_node(aggregate_->aggfilter), resolve_);
      value = engine::make_expr(engine::Op::kCase, {filter, value, null_expr(value->type)});
    }
    ExprPtr sketch = add({sketch_function(std::string(plain.name), empty(), value->type.storage, parameters), value});
    if (which_.reader == nullptr) return sketch;
    ExprPtr answer = read(sketch, which_.parameters > plain.parameters);
    if (which_.kind != SketchKind::kDistinct) return answer;
    return engine::make_expr(engine::Op::kCoalesce, {answer, engine::bigint_expr(0)});
  }

 private:
  // nullptr if the call has no such argument.
  ExprPtr argument(int place) const {
    return place < list_length(aggregate_->args) ? bind_expression(argument_of(aggregate_, place), resolve_) : nullptr;
  }

  double parameter(int place) const {
    engine::Failures failures;
    const engine::ColumnPtr value = engine::Evaluator(argument(place), {}, false).evaluate(engine::Batch(1), failures);
    if (!failures.empty()) throw engine::SketchError(failures.front().message);
    if (value->is_null(0)) throw engine::SketchError("the parameters of a sketch cannot be null");
    return value->storage() == engine::Storage::kFloat64 ? *value->values<double>() : *value->values<int32_t>();
  }

  ExprPtr hash_of_first(int count) const {
    Exprs values;
    for (int place = 0; place < count; ++place) pg::require_hash(values.emplace_back(argument(place))->type);
    return engine::hash_expr(std::move(values));
  }

  ExprPtr input() const {
    if (which_.kind == SketchKind::kDistinct) return hash_of_first(list_length(aggregate_->args));
    if (which_.kind == SketchKind::kFrequency) return occurrence_expr(hash_of_first(1), argument(1));
    if (which_.kind != SketchKind::kTopK) return argument(0);
    Node* value = argument_of(aggregate_, 0);
    if (pg::is_counted_as_text(pg::call(exprType, value))) value = as_text(value);
    return occurrence_expr(bind_expression(value, resolve_), argument(2));
  }

  engine::Sketch empty() const {
    switch (which_.kind) {
      case SketchKind::kDistinct: return engine::Sketch(engine::DistinctCount());
      case SketchKind::kQuantile: return engine::Sketch(engine::Quantiles());
      case SketchKind::kTopK: return engine::Sketch(engine::TopValues(std::lround(parameter(1))));
      case SketchKind::kFrequency: return engine::Sketch(engine::Frequencies());
      case SketchKind::kWavelet: return engine::Sketch(engine::Wavelet(parameter(1), parameter(2)));
      case SketchKind::kMerge: break;
    }
    return {};
  }

  // So that a wrong one is refused at registration.
  void check_last_parameter() const {
    const double value = parameter(which_.parameters);
    if (which_.kind == SketchKind::kWavelet) return engine::Wavelet::check_terms(value);
    if (aggregate_->aggtype == FLOAT8OID) return engine::Quantiles::check_fraction(value);
    engine::Quantiles::check_buckets(value);
  }

  ExprPtr read(const ExprPtr& sketch, bool takes_parameter) const {
    Exprs arguments = {sketch};
    if (takes_parameter) {
      check_last_parameter();
      arguments.push_back(argument(which_.parameters));
    }
    Nodes parameters;
    for (const ExprPtr& value : arguments) parameters.push_back(pg::make_parameter(parameters.size(), value->type.sql));
    return pg::foreign_expr(make_call(pg::own_function(which_.reader), parameters), std::move(arguments));
  }

  const Aggref* aggregate_;
  const Resolver& resolve_;
  const SketchAggregate& which_;
};

}  // namespace

bool is_native_sketch(const Aggref* aggregate) {
  const SketchAggregate* which = find_sketch_aggregate(aggregate->aggfnoid);
  if (which == nullptr || aggregate->aggdistinct != NIL || aggregate->aggorder != NIL) return false;
  const auto reads_rows = [](const Node* node) {
    return IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref);
  };
  for (int place = 1; place <= which->parameters; ++place) {
    Node* parameter = argument_of(aggregate, place);
    if (contains(parameter, reads_rows) || pg::call(contain_mutable_functions, parameter)) return false;
  }
  return true;
}

ExprPtr bind_sketch(const Aggref* aggregate, const Resolver& resolve, const AddAggregate& add) {
  try {
    return SketchBinder(aggregate, resolve).bind(add);
  } catch (const engine::SketchError& error) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, error.what())
        .detail(fmt::format("The call is of {}.{}().", kSchema, pg::call(get_func_name, aggregate->aggfnoid)));
  }
}

}  // namespace dsms::cql
