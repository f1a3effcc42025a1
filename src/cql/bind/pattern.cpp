// MATCH_RECOGNIZE.
#include <fmt/ranges.h>

#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/pattern_values.hpp"
#include "cql/syntax/row_pattern.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/comparison.hpp"
#include "pg/types.hpp"
#include "pg/values.hpp"
#include "plan/tree.hpp"

extern "C" {
#include <catalog/pg_collation_d.h>
#include <catalog/pg_type_d.h>
#include <nodes/nodeFuncs.h>
#include <utils/builtins.h>
#include <utils/timestamp.h>
}

namespace dsms::cql {

class Binder::Recognition {
 public:
  Recognition(Binder& binder, Scope& scope) : binder_(binder), builder_(binder.builder_), input_{scope, {}} {}

  Rows bind(const Names& names) {
    read_parts();
    bind_input();
    bind_pattern();
    MatchMemory memory(spec_, builder_);
    PatternValues values(spec_, memory, builder_,
                         {scope(), [this](Node* value) { return column(value); }, time_, start_, end_});
    bind_names(values);
    bind_conditions(values, memory);
    bind_skip(values, memory);
    const Exprs results = bind_results(values, memory);
    values.check_folds();
    memory.finish(results, time_);

    plan::Columns shown;
    plan::add_columns(shown, results);
    const Field instant = builder_.field(kInstantColumn, engine::timestamp_type());
    const Fields fields = concatenated(plan::only(spec_.read_fields, shown), {instant});
    const plan::Match match{std::make_shared<const Spec>(std::move(spec_))};
    const Rows matches{builder_.add({match, {input_.rows.node}, fields, plan::Edge::kStream}), instant, true};
    return binder_.project(matches, binder_.fields_for(scope().query, names), results);
  }

 private:
  using Spec = engine::PatternSpec;
  using Place = PatternValues::Place;

  Scope& scope() const { return input_.scope; }
  Field column(Node* value) { return binder_.bind_column(input_, value); }

  pg::Error refusal(int location, int sqlstate, const std::string& message, const std::string& hint) const {
    return scope().origin.at(location, pg::Error(sqlstate, message).hint(hint));
  }

  std::vector<PatternPart> parts(std::string_view kind) const {
    std::vector<PatternPart> found;
    std::ranges::copy_if(parts_, std::back_inserter(found), [&](const PatternPart& part) { return part.kind == kind; });
    return found;
  }

  void require_type(const PatternPart& part, Oid type, const char* clause) const {
    const Oid given = pg::call(exprType, part.value);
    if (given == type) return;
    throw scope().origin.at(location_of(part.value),
                            pg::Error(ERRCODE_DATATYPE_MISMATCH,
                                      fmt::format("argument of {} must be type {}, not type {}", clause,
                                                  pg::call(format_type_be, type), pg::call(format_type_be, given))));
  }

  void read_parts() {
    const Query* query = scope().query;
    const Nodes terms = terms_of(scope().flattened(query->jointree->quals));
    for (const Node* term : terms) {
      const std::optional<PatternPart> part = part_of(term, Marker::kPattern);
      if (!part) throw misplaced(Marker::kPattern, terms[0], scope().origin);
      parts_.push_back(*part);
    }
    const auto number_in = [&](const PatternPart& part) {
      const Const* number = constant_of(part.value, INT4OID);
      if (number == nullptr) throw misplaced(Marker::kPattern, terms[0], scope().origin);
      return size_t{DatumGetUInt32(number->constvalue)};
    };
    const size_t columns = output_columns(query).size();
    measures_ = number_in(parts_[0]);
    first_measure_ = parts("rows").empty() ? columns - std::min(measures_, columns) : number_in(parts("rows")[0]);
    if (query->hasTargetSRFs || query->hasWindowFuncs || is_grouped(query)) {
      throw refusal(parts_[0].location, ERRCODE_FEATURE_NOT_SUPPORTED,
                    "a measure must be one value of one match, and a partition's key one value of one row",
                    "Put set-returning functions and window functions in the query round MATCH_RECOGNIZE.");
    }
    if (first_measure_ + measures_ > columns || query->distinctClause != NIL || is_limited(query)) {
      throw misplaced(Marker::kPattern, terms[0], scope().origin);
    }
  }

  void bind_input() {
    Relations& relations = binder_.relations_;
    if (!relations.gives_stream(scope().query, as_node(scope().query->jointree), scope().level)) {
      throw scope().origin.at_keyword(
          {"from"}, pg::Error(ERRCODE_WRONG_OBJECT_TYPE, "MATCH_RECOGNIZE needs a stream, but its input is a relation")
                        .hint("Make a stream of the relation with ISTREAM, DSTREAM or RSTREAM."));
    }
    input_.rows = binder_.bind_from(scope(), Bare::kStaysStream);
    time_ = input_.rows.time.value();
    for (const PatternPart& order : parts("order")) {
      if (instant_source(order.value) != nullptr) {
        time_ = column(order.value);
      } else if (!relations.is_time(scope().query, order.value, scope().level)) {
        throw refusal(order.location, ERRCODE_INVALID_COLUMN_REFERENCE,
                      "a pattern's ORDER BY must be the stream's time column, or its instant",
                      "Leave out ORDER BY to take the rows in the stream's own order.");
      }
    }
    for (const PatternPart& key : parts("partition")) {
      require_equality(key.value, scope().origin);
      spec_.partition.push_back(keys_.emplace_back(column(key.value)).id);
    }
    spec_.time = time_.id;
    start_ = span_time("start");
    end_ = span_time("end");
    if (!parts("start").empty()) spec_.span = {start_.id, end_.id};
  }

  Field span_time(std::string_view which) {
    const std::vector<PatternPart> given = parts(which);
    if (given.empty()) return time_;
    require_type(given[0], TIMESTAMPTZOID, "SPAN");
    const ExprPtr time = binder_.bind_value(input_, given[0].value);
    return builder_.column(input_.rows.node, engine::make_expr(engine::Op::kCoalesce, {time, column_expr(time_)}));
  }

  void bind_pattern() {
    const PatternPart& written = parts_[0];
    const Tokens tokens(written.name);
    const RowPattern pattern = parse_pattern(tokens, 0, tokens.size());
    try {
      spec_.automaton = engine::Automaton::of(pattern.term);
    } catch (const std::length_error&) {
      throw refusal(
          written.location, ERRCODE_STATEMENT_TOO_COMPLEX, "pattern is too large",
          "A bounded quantifier repeats its part, and PERMUTE has every order. Count rows in DEFINE instead.");
    }
    for (const std::string& name : pattern.variables) spec_.variables.push_back({name, engine::boolean_expr(true)});
    spec_.label = builder_.field("CLASSIFIER()", pg::engine_type({TEXTOID, -1, DEFAULT_COLLATION_OID}));
    spec_.text = fmt::format("({})", written.name);
    for (const PatternPart& within : parts("within")) bind_within(within);
    if (spec_.automaton.states[engine::Automaton::kStart].forbidden != 0) {
      throw refusal(written.location, ERRCODE_FEATURE_NOT_SUPPORTED, "a pattern cannot start with an absence",
                    "Some row must come before NOT, for the absence to start from.");
    }
    if (spec_.automaton.ends_in_absence() && !spec_.within) {
      throw refusal(written.location, ERRCODE_INVALID_OBJECT_DEFINITION,
                    "a pattern that can end in an absence needs WITHIN",
                    "Say how long to wait, as in PATTERN (A -> NOT B) WITHIN 1 MINUTE.");
    }
    for (const PatternPart& rows : parts("rows")) {
      using enum Spec::Rows;
      spec_.rows = rows.name == "all" ? kAll : rows.name == "unmatched" ? kAllAndUnmatched : kAllButEmpty;
    }
  }

  void bind_within(const PatternPart& within) {
    require_type(within, INTERVALOID, "WITHIN");
    const Const* constant = constant_of(within.value, INTERVALOID);
    const Interval* interval = constant != nullptr ? DatumGetIntervalP(constant->constvalue) : nullptr;
    const __int128 length = interval != nullptr ? __int128{interval->day} * engine::kDay + interval->time : 0;
    if (length <= 0 || length > engine::kLongestDuration || interval->month != 0) {
      throw refusal(within.location, ERRCODE_INVALID_PARAMETER_VALUE,
                    "WITHIN must be a constant length above zero, and of 1000 years at most",
                    "Give it in days or shorter units, such as WITHIN 5 MINUTES.");
    }
    spec_.within = static_cast<engine::Duration>(length);
    spec_.text += " within " + pg::duration_text(*spec_.within);
  }

  void bind_names(PatternValues& values) const {
    for (const PatternPart& part : parts_) {
      if (part.kind == "subset") values.add_to_subset(part);
      if (part.kind == "initial") values.fold(part.name).initial = part.value;
      if (part.kind == "next") values.fold(part.name).next = part.value;
      if (part.kind != "fold") continue;
      values.fold(part.name).variables = values.variables_named(text_of(part.value).value_or(""), part.location);
    }
  }

  // An event that lasts follows another only if it starts after that one's end, and must itself end in time.
  Exprs span_terms(PatternValues& values, Place place) const {
    if (!spec_.span) return {};
    const auto time = [&](MatchRow row, const Field& field) { return values.value_in(row, column_expr(field), place); };
    const ExprPtr follows = comparison_expr(engine::Comparison::kGreater, time({}, start_), time({.offset = 1}, end_));
    Exprs terms{engine::make_expr(engine::Op::kCoalesce, {follows, engine::boolean_expr(true)})};
    if (spec_.within) {
      const ExprPtr deadline = time_shift_expr(time({.from_first = true}, start_), *spec_.within, start_.type,
                                               " + " + pg::duration_text(*spec_.within));
      terms.push_back(comparison_expr(engine::Comparison::kLessOrEqual, time({}, end_), deadline));
    }
    return terms;
  }

  std::vector<Node*> find_conditions(const PatternValues& values) const {
    std::vector<Node*> conditions(spec_.variables.size());
    for (const PatternPart& part : parts("define")) {
      values.variables_named(part.name, part.location);
      const size_t variable =
          std::ranges::find(spec_.variables, part.name, &Spec::Variable::name) - spec_.variables.begin();
      if (variable == conditions.size() || conditions[variable] != nullptr) {
        throw refusal(part.location, ERRCODE_DUPLICATE_OBJECT, fmt::format("\"{}\" is already defined", part.name),
                      "Each variable of PATTERN has one condition at most, and a SUBSET has none.");
      }
      require_type(part, BOOLOID, "DEFINE");
      conditions[variable] = part.value;
    }
    return conditions;
  }

  // These come before all else that is remembered, so that partial matches are compared on the first marks alone.
  void bind_conditions(PatternValues& values, const MatchMemory& memory) {
    const std::vector<Node*> conditions = find_conditions(values);
    for (unsigned number = 0; number < conditions.size(); ++number) {
      Spec::Variable& variable = spec_.variables[number];
      const Place place{Place::Kind::kCondition, engine::set_of(number)};
      Exprs on_row;
      Exprs on_match;
      for (const ExprPtr& term :
           plan::followed_by(span_terms(values, place), conjuncts(values.bind(conditions[number], place)))) {
        const ExprPtr row_term = memory.as_row_value(term);
        if (row_term) on_row.push_back(row_term);
        if (!row_term || can_fail(term)) on_match.push_back(term);
        variable.reads_match |= !row_term;
      }
      // A row on which a term fails is then known to have passed all those that cannot, which `test` leaves out.
      std::ranges::stable_partition(on_row, std::not_fn(engine::can_fail));
      variable.row_test = engine::conjunction(on_row);
      if (!on_match.empty()) variable.test = engine::conjunction(on_match);
    }
    if (spec_.totals.empty()) spec_.tested_marks = spec_.marks.size();
  }

  void bind_skip(const PatternValues& values, MatchMemory& memory) {
    for (const PatternPart& part : parts_) {
      if (part.kind == "skip to next") spec_.skip = Spec::Skip::kToNextRow;
      if (part.kind != "skip to first" && part.kind != "skip to last") continue;
      spec_.skip = Spec::Skip::kToMark;
      spec_.skip_word =
          memory.row_word({values.variables_named(part.name, part.location), part.kind == "skip to first"});
    }
  }

  Exprs bind_results(PatternValues& values, MatchMemory& memory) {
    Exprs results;
    for (const TargetEntry* target : pg::Elements<TargetEntry>(scope().targets)) {
      Node* value = as_node(target->expr);
      const size_t place = results.size();
      if (target->resjunk) continue;
      if (place >= first_measure_ && place < first_measure_ + measures_) {
        results.push_back(measure(values, value));
      } else if (spec_.rows == Spec::Rows::kOne && place < keys_.size() &&
                 pg::call(equal, value, parts("partition")[place].value)) {
        results.push_back(memory.read({Spec::Read::Kind::kKey, 0, place}, keys_[place].name, keys_[place].type));
      } else {
        results.push_back(memory.value_in({.is_own = true}, column_expr(column(value)), ""));
      }
    }
    return results;
  }

  ExprPtr measure(PatternValues& values, Node* written) const {
    ExprPtr value = values.bind(written, {});
    if (spec_.rows != Spec::Rows::kAllAndUnmatched) return value;
    const ExprPtr is_unmatched = engine::make_expr(engine::Op::kEqual, {values.match_number(), engine::bigint_expr(0)});
    return engine::make_expr(engine::Op::kCase, {is_unmatched, null_expr(value->type), value});
  }

  Binder& binder_;
  Builder& builder_;
  Frame input_;
  std::vector<PatternPart> parts_;
  size_t first_measure_ = 0;  // its place in the select list
  size_t measures_ = 0;
  Fields keys_;
  Field time_;
  Field start_;
  Field end_;
  Spec spec_;
};

Rows Binder::bind_pattern(Scope& scope, const Names& names, Bare bare) {
  const Rows matches = Recognition(*this, scope).bind(names);
  return bare == Bare::kUnbounded ? as_relation(matches) : matches;
}

}  // namespace dsms::cql
