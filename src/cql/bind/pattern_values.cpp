#include "cql/bind/pattern_values.hpp"

#include <algorithm>

#include "cql/tree/references.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
#include <utils/builtins.h>
}

namespace dsms::cql {

namespace {

constexpr int64_t kLargestOffset = 100;

std::optional<PatternPart> match_part(const Node* node, std::initializer_list<std::string_view> kinds) {
  std::optional<PatternPart> part = part_of(node, Marker::kMatch);
  return part && std::ranges::find(kinds, part->kind) != kinds.end() ? part : std::nullopt;
}

bool is_input_value(const Node* node) {
  return IsA(node, Var) || instant_source(node) != nullptr ||
         (IsA(node, SubLink) && pattern_aggregate_of(node) == nullptr);
}

}  // namespace

PatternValues::PatternValues(engine::PatternSpec& spec, MatchMemory& memory, Builder& builder, Input input)
    : spec_(spec), memory_(memory), builder_(builder), input_(std::move(input)), sets_{{"", engine::kAllVariables}} {
  for (unsigned variable = 0; variable < spec.variables.size(); ++variable) {
    sets_[spec.variables[variable].name] = engine::set_of(variable);
  }
}

pg::Error PatternValues::refusal(int location, int sqlstate, const std::string& message,
                                 const std::string& hint) const {
  return input_.scope.origin.at(location, pg::Error(sqlstate, message).hint(hint));
}

engine::Variables PatternValues::variables_named(const std::string& name, int location) const {
  const auto found = sets_.find(name);
  if (found != sets_.end()) return found->second;
  throw refusal(location, ERRCODE_UNDEFINED_OBJECT, fmt::format("the pattern has no variable \"{}\"", name),
                "A variable is made by naming it in PATTERN.");
}

void PatternValues::add_to_subset(const PatternPart& subset) {
  const engine::Variables member = variables_named(text_of(subset.value).value_or(""), subset.location);
  sets_[subset.name] |= member;
}

ExprPtr PatternValues::RowReader::bind(Node* value) {
  return values.input_.scope.bind(value, [this](Node* node) { return resolve(node); });
}

void PatternValues::RowReader::note_variable(const PatternPart& part) {
  if (part.name.empty()) return;
  if (variable && variable->name != part.name) {
    throw values.refusal(
        part.location, ERRCODE_SYNTAX_ERROR,
        fmt::format("this reads one row at a time, so it cannot name both \"{}\" and \"{}\"", variable->name,
                    part.name),
        "FIRST, LAST, PREV, an aggregate and a subquery each take one variable. A FOLD can read several.");
  }
  variable = part;
  variables = values.variables_named(part.name, part.location);
}

ExprPtr PatternValues::RowReader::resolve(Node* node) {
  if (const auto part = match_part(node, {"row", "classifier"})) {
    note_variable(*part);
    return part->kind == "row" ? bind(part->value) : engine::column_expr(values.spec_.label);
  }
  if (is_input_value(node)) {
    Node* plain = rewrite_tree(node, [&](Node* inner, int /*depth*/) -> Node* {
      const auto part = match_part(inner, {"row"});
      if (!part) return nullptr;
      note_variable(*part);
      return part->value;
    });
    return engine::column_expr(values.input_.column(plain));
  }
  if (IsA(node, SubLink) || marker_of(node) == Marker::kMatch) {
    throw values.refusal(location_of(node), ERRCODE_SYNTAX_ERROR,
                         "FIRST, LAST, PREV and aggregates can read only the columns of a row",
                         "The one nesting that is allowed is FIRST or LAST directly inside PREV.");
  }
  return values.input_.scope.resolve(node);
}

ExprPtr PatternValues::bind(Node* value, Place place) {
  return input_.scope.bind(value, [&](Node* node) { return resolve(node, place); });
}

ExprPtr PatternValues::match_number() {
  return memory_.read({engine::PatternSpec::Read::Kind::kMatchNumber}, "MATCH_NUMBER()", engine::bigint_type());
}

ExprPtr PatternValues::resolve(Node* node, Place place) {
  if (Aggref* call = pattern_aggregate_of(node)) return aggregate(call, place, false);
  const std::optional<PatternPart> part = part_of(node, Marker::kMatch);
  if (!part) return is_input_value(node) ? navigate(node, place) : input_.scope.resolve(node);
  if (part->kind == "match_number") {
    require_measure(place, *part, "MATCH_NUMBER()");
    spec_.numbers_matches = true;
    return match_number();
  }
  if (part->kind == "match_start") return value_in({.from_first = true}, engine::column_expr(input_.start), place);
  if (part->kind == "match_end") {
    return value_in({.is_final = place.kind == Place::Kind::kMeasure}, engine::column_expr(input_.end), place);
  }
  return navigate(node, place);
}

void PatternValues::require_measure(Place place, const PatternPart& part, const char* what) const {
  if (place.kind == Place::Kind::kMeasure) return;
  throw refusal(part.location, ERRCODE_SYNTAX_ERROR, fmt::format("{} can be used only in MEASURES", what),
                "DEFINE and FOLD are evaluated before the match is known.");
}

size_t PatternValues::offset_of(const PatternPart& navigation) const {
  const Const* constant = constant_of(navigation.offset, INT8OID);
  const int64_t offset = constant != nullptr ? DatumGetInt64(constant->constvalue) : -1;
  if (offset >= 0 && offset <= kLargestOffset) return offset;
  throw refusal(location_of(navigation.offset), ERRCODE_INVALID_PARAMETER_VALUE,
                fmt::format("an offset must be a constant from 0 to {}", kLargestOffset), "It counts rows.");
}

// [PREV] [RUNNING | FINAL] [FIRST | LAST] value
ExprPtr PatternValues::navigate(Node* node, Place place) {
  const int location = location_of(node);
  MatchRow row;
  const auto unwrap = [&](std::initializer_list<std::string_view> kinds) {
    std::optional<PatternPart> part = match_part(node, kinds);
    if (part) node = part->value;
    return part;
  };
  const auto previous = unwrap({"prev"});
  if (previous) row.lag = static_cast<int64_t>(offset_of(*previous));
  if (const auto semantics = unwrap({"running", "final"})) {
    row.is_final = semantics->kind == "final";
    if (row.is_final) require_measure(place, *semantics, "FINAL");
    if (Aggref* call = previous ? nullptr : pattern_aggregate_of(node)) return aggregate(call, place, row.is_final);
  }
  const auto position = unwrap({"first", "last"});
  if (position) {
    row.from_first = position->kind == "first";
    row.offset = offset_of(*position);
  }
  if (const auto use = match_part(node, {"fold"}); use && !previous && !row.from_first) {
    return read_fold(*use, row, place);
  }
  RowReader reader{*this};
  const ExprPtr row_value = reader.bind(node);
  row.variables = reader.variables;
  if (row.lag > 0 && engine::columns_of(row_value).contains(spec_.label.id)) {
    throw refusal(location, ERRCODE_FEATURE_NOT_SUPPORTED, "PREV cannot read CLASSIFIER()",
                  "For the match's row before, write LAST(CLASSIFIER(), 1).");
  }
  ExprPtr value = value_in(row, row_value, place);
  if (value->op == engine::Op::kColumn) return value;
  // Where there is no such row, the whole is NULL, whatever the expression makes of NULLs.
  const ExprPtr is_missing = engine::make_expr(engine::Op::kIsNull, {value_in(row, column_expr(input_.time), place)});
  return engine::make_expr(engine::Op::kCase, {is_missing, null_expr(value->type), value});
}

ExprPtr PatternValues::value_in(MatchRow row, const ExprPtr& row_value, Place place) {
  const bool is_last = !row.from_first && row.offset == 0;
  row.is_own = place.kind != Place::Kind::kMeasure && is_last && (place.own & ~row.variables) == 0;
  row.is_final = row.is_final && spec_.rows != engine::PatternSpec::Rows::kOne;
  std::string prefix = is_last ? "" : fmt::format("{} {} ", row.from_first ? "first" : "last", row.offset + 1);
  for (const auto& [name, variables] : sets_) {
    if (variables == row.variables && !row.is_own && !name.empty()) prefix += name + ":";
  }
  return memory_.value_in(row, row_value, prefix);
}

ExprPtr PatternValues::read_fold(const PatternPart& use, const MatchRow& row, Place place) {
  const auto found = folds_.find(use.name);
  if (found == folds_.end() || pg::call(exprType, found->second.definition.initial) != pg::call(exprType, use.value)) {
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT, "the pattern has no such FOLD");
  }
  const BoundFold& fold = found->second;
  if (fold.earlier && fold.order == folds_being_bound_ && row.offset == 0) return engine::column_expr(*fold.earlier);
  const size_t number = bind_fold(use.name, use.location);
  return memory_.folded(number, row, {0, use.name, type_of(fold.definition.initial)},
                        bind(fold.definition.initial, place));
}

size_t PatternValues::bind_fold(const std::string& name, int location) {
  pg::call(check_stack_depth);
  BoundFold& fold = folds_.at(name);
  if (fold.number) return *fold.number;
  const auto [variables, initial, next] = fold.definition;
  if (fold.earlier || initial == nullptr || next == nullptr ||
      contains(initial, [](const Node* node) { return match_part(node, {"fold"}).has_value(); })) {
    throw refusal(location, ERRCODE_INVALID_RECURSION, fmt::format("FOLD \"{}\" depends on itself", name),
                  "Its next value may read its own name, and other FOLDs that do not read it.");
  }
  const Field earlier = builder_.field(name, type_of(initial));
  if (const Oid type = pg::call(exprType, next); type != earlier.type.sql.oid) {
    throw refusal(location_of(next), ERRCODE_DATATYPE_MISMATCH,
                  fmt::format("FOLD \"{}\" starts as type {}, but goes on as type {}", name,
                              pg::call(format_type_be, earlier.type.sql.oid), pg::call(format_type_be, type)),
                  "Cast one of its values to the type of the other.");
  }
  const Place place{Place::Kind::kFold, variables};
  const ExprPtr first = bind(initial, place);
  fold.earlier = earlier;
  fold.order = ++folds_being_bound_;
  const ExprPtr value = bind(next, place);
  --folds_being_bound_;
  fold.earlier.reset();
  fold.number = memory_.add_fold(variables, value, earlier,
                                 [&](size_t number) { return memory_.folded(number, {}, earlier, first); });
  return *fold.number;
}

void PatternValues::check_folds() {
  for (const auto& [name, fold] : folds_) bind_fold(name, location_of(fold.definition.initial));
}

}  // namespace dsms::cql
