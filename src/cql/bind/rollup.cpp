// SELECT CONTINUOUS and PERIODIC.
#include <fmt/ranges.h>

#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/packing.hpp"
#include "cql/bind/shape.hpp"
#include "cql/bind/stage.hpp"
#include "cql/tree/level_parts.hpp"
#include "cql/tree/synthesis.hpp"
#include "engine/rollup/kept_aggregate.hpp"
#include "engine/rollup/spec.hpp"
#include "pg/types.hpp"
#include "plan/tree.hpp"

extern "C" {
#include <catalog/pg_collation_d.h>
#include <catalog/pg_type_d.h>
}

namespace dsms::cql {

namespace {

using engine::RollupSpec;

constexpr size_t kMostLevelSets = 256;

pg::Error not_on_levels(const std::string& what, const char* hint) {
  return pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, what + " is not supported in SELECT CONTINUOUS or PERIODIC")
      .hint(hint);
}

size_t place_among(const Nodes& keys, const Node* key) {
  return std::ranges::find_if(keys, [&](const Node* other) { return pg::call(equal, key, other); }) - keys.begin();
}

}  // namespace

// Takes a frame from its readings to its cells.
class Binder::Levels {
 public:
  Levels(Binder& binder, Scope& scope, bool periodic)
      : binder_(binder),
        builder_(binder.builder_),
        scope_(scope),
        parts_(read_level_parts(scope.flattened(scope.query->jointree->quals), scope.flattened(scope.query->havingQual),
                                scope.origin)) {
    spec_.periodic = periodic;
    spec_.lateness = parts_.lateness;
    spec_.has_history = parts_.has_history;
    spec_.calendar = binder.options_.timing.calendar;
  }

  Rows bind(const Names& names) {
    check_shape();
    readings_.rows = binder_.bind_from(scope_, Bare::kStaysStream);
    binder_.bind_filter(readings_, parts_.where);
    spec_.time = input_for(binder_.bind_value(readings_, parts_.time)).id;
    for (const LevelParts::Members& members : parts_.members) note_ancestors(members);
    for (Node* value : parts_.leaf) add_to_leaf(binder_.bind_value(readings_, value));
    for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(scope_.query->groupClause)) {
      add_key(scope_.key(clause->tleSortGroupRef));
    }
    find_dimensions();
    const std::vector<Aggref*> aggregates = find_aggregates();
    choose_sets();
    Fields fields = concatenated(key_fields_, label_fields_);
    bind_calls(aggregates, fields);
    for (const Choice& choice : choices_) spec_.sets.push_back(set_for(choice));
    const std::vector<NodePtr> inputs = bind_inputs();

    fields.push_back(builder_.field(kInstantColumn, engine::timestamp_type()));
    const plan::Rollup rollup{std::make_shared<const RollupSpec>(spec_), text()};
    cells_.rows = {builder_.add({rollup, inputs, fields, plan::Edge::kStream}), fields.back(), true};
    binder_.bind_filter(cells_, parts_.having);
    if (scope_.query->hasTargetSRFs) binder_.bind_set_functions(cells_);
    binder_.bind_select_list(cells_, names);
    return cells_.rows;
  }

 private:
  // A stratum for each dimension.
  using Choice = std::vector<size_t>;

  void check_shape() {
    const Query* query = scope_.query;
    const Origin& origin = scope_.origin;
    if (!binder_.relations_.gives_stream(query, as_node(query->jointree), scope_.level)) {
      throw origin.at(location_of(parts_.time),
                      pg::Error(ERRCODE_WRONG_OBJECT_TYPE, "SELECT CONTINUOUS and PERIODIC read one stream")
                          .hint("Join it only with tables and windows, and by inner or left joins."));
    }
    if (query->hasWindowFuncs) {
      throw origin.at_keyword({"over"}, not_on_levels("a window function", "Use it in an outer query."));
    }
    const char* reason =
        query->groupingSets != NIL ? "a grouping set" : reason_for_general(scope_, binder_.independence_);
    if (reason != nullptr) {
      throw origin.at(location_of(parts_.time), not_on_levels(reason, "Use a window and GROUP BY in its place."));
    }
    if (query->distinctClause != NIL || is_limited(query)) throw malformed_levels(parts_.time, origin);
  }

  void note_ancestors(const LevelParts::Members& members) {
    const auto is_ancestor = [&](const Node* key) {
      return place_among(parts_.ancestors, key) < parts_.ancestors.size();
    };
    Fields& fields = spec_.ancestors.emplace_back();
    if (std::none_of(members.keys.begin() + 1, members.keys.end(), is_ancestor)) return;
    const Names names = output_names(members.rows);
    for (size_t level = 1; level < members.keys.size(); ++level) {
      const Node* key = members.keys[level];
      fields.push_back(builder_.field(names[names.size() - members.keys.size() + level], type_of(key)));
      if (is_ancestor(key)) readings_.note(key, engine::column_expr(fields.back()));
    }
  }

  bool reads_ancestor(const ExprPtr& value) const { return !reads_only({value}, readings_.rows.node); }

  Field input_for(const ExprPtr& value) {
    if (reads_ancestor(value)) throw malformed_levels(parts_.time, scope_.origin);
    Field field = builder_.column(readings_.rows.node, value);
    read_.insert(field.id);
    return field;
  }

  ExprPtr add_to_leaf(const ExprPtr& value) {
    const Field field = input_for(value);
    if (std::ranges::count(spec_.leaf, field.id) == 0) spec_.leaf.push_back(field.id);
    return engine::column_expr(field);
  }

  bool is_level(const Node* key) const {
    return std::ranges::any_of(parts_.strata, [&](const LevelParts::Stratum& stratum) {
      return place_among(stratum.keys, key) < stratum.keys.size();
    });
  }

  // A key that is no level divides the cells of every set.
  void add_key(Node* key) {
    if (place_among(keys_, key) < keys_.size()) return;
    if (!is_level(key)) plain_keys_.push_back(keys_.size());
    keys_.push_back(key);
    ExprPtr value = binder_.bind_value(readings_, key);
    std::string name = engine::to_text(value);
    const auto period =
        std::ranges::find_if(parts_.periods, [&](const auto& one) { return pg::call(equal, one.first, key); });
    if (period != parts_.periods.end()) {
      name = engine::kTimeUnits[static_cast<size_t>(period->second)];
      spec_.keys.push_back({period->second, nullptr});
      // Weeks and months are both made of days.
      const engine::TimeUnit other = spec_.leaf_unit.value_or(period->second);
      const auto [finer, coarser] = std::minmax(other, period->second);
      spec_.leaf_unit = engine::nests(finer, coarser) ? finer : engine::TimeUnit::kDay;
    } else {
      if (!is_level(key) || engine::can_fail(value)) value = add_to_leaf(value);
      read_.merge(engine::columns_of(value));
      spec_.keys.push_back({std::nullopt, value});
    }
    key_fields_.push_back(builder_.field(name, type_of(key)));
    cells_.note(key, engine::column_expr(key_fields_.back()));
  }

  size_t key_place(const Node* key) const {
    const size_t place = place_among(keys_, key);
    if (place == keys_.size()) throw malformed_levels(key, scope_.origin);
    return place;
  }

  void find_dimensions() {
    for (size_t place = 0; place < parts_.strata.size(); ++place) {
      const LevelParts::Stratum& stratum = parts_.strata[place];
      const auto dimension = static_cast<size_t>(stratum.dimension);
      if (dimension > dimensions_.size()) throw malformed_levels(stratum.chosen, scope_.origin);
      if (dimension == dimensions_.size()) {
        dimensions_.emplace_back();
        label_fields_.push_back(builder_.field(fmt::format("level_{}", dimension + 1),
                                               pg::engine_type({TEXTOID, -1, DEFAULT_COLLATION_OID})));
      }
      dimensions_[dimension].push_back(place);
      const ExprPtr chosen = binder_.bind_value(readings_, stratum.name ? stratum.chosen : nullptr);
      Exprs& terms = chosen_.emplace_back();
      if (!engine::conjuncts(chosen).empty()) terms.push_back(reads_ancestor(chosen) ? chosen : add_to_leaf(chosen));
      read_.merge(engine::columns_of(engine::conjunction(terms)));
    }
  }

  std::vector<Aggref*> find_aggregates() {
    const List* clauses = list_of({as_node(scope_.targets), scope_.flattened(scope_.query->havingQual)});
    walk(clauses, [&](Node* node, int /*depth*/) {
      const auto dimension = static_cast<size_t>(dimension_named_by(node).value_or(-1));
      if (dimension < label_fields_.size()) cells_.note(node, engine::column_expr(label_fields_[dimension]));
      return !IsA(node, Query);
    });
    std::vector<Aggref*> aggregates;
    cells_.visit_reads(clauses, [&](Node* node) {
      if (cells_.find(node)) return;
      if (IsA(node, GroupingFunc)) {
        throw scope_.origin.at(location_of(node),
                               not_on_levels("GROUPING()", "Read the column that has the level's name."));
      }
      // PostgreSQL accepts an ungrouped column only if the keys determine it.
      IsA(node, Aggref) ? aggregates.push_back(castNode(Aggref, node)) : add_key(node);
    });
    return aggregates;
  }

  size_t anchors_in(const Choice& choice) const {
    return std::ranges::count_if(choice, [&](size_t stratum) { return !parts_.strata[stratum].name; });
  }

  void choose_sets() {
    choices_ = {{}};
    for (const std::vector<size_t>& strata : dimensions_) {
      std::vector<Choice> longer;
      for (const Choice& choice : choices_) {
        for (const size_t stratum : strata) {
          longer.emplace_back(choice).push_back(stratum);
          if (anchors_in(longer.back()) > 1) longer.pop_back();
        }
      }
      choices_ = std::move(longer);
      if (choices_.size() <= kMostLevelSets) continue;
      throw scope_.origin.at(location_of(parts_.time),
                             pg::Error(ERRCODE_STATEMENT_TOO_COMPLEX,
                                       fmt::format("query has more than {} combinations of levels", kMostLevelSets))
                                 .hint("Divide it into several queries."));
    }
    spec_.labels = engine::Batch(choices_.size());
    for (size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
      auto names = engine::make_column(engine::Storage::kBytes, choices_.size());
      for (size_t set = 0; set < choices_.size(); ++set) {
        names->set<engine::Bytes>(set, parts_.strata[choices_[set][dimension]].name.value_or(""));
      }
      spec_.labels.add(std::move(names));
    }
  }

  // The operator keeps one value of each reading for it.
  engine::AggregateCall kept_call(const Aggref* aggregate) {
    Aggref* call = copy_of(aggregate);
    const auto is_column = [](const Node* node) { return levels_up(node).has_value() || IsA(node, SubLink); };
    if (contains(call->aggdirectargs, is_column)) {
      throw scope_.origin.at(call->location,
                             not_on_levels("this ordered-set aggregate", "Give it constants before WITHIN GROUP."));
    }
    const ExprPtr record = binder_.bind_value(readings_, pack_arguments(call));
    const Fields input = {builder_.field(record)};
    Query* select = make_select({as_node(call)}, pg::input_entry(0, input));
    select->hasAggs = true;
    const auto procedure =
        pg::make_procedure({.query = select, .inputs = {input}, .text = function_name(call->aggfnoid)});
    return {kept_aggregate(procedure, record->type, type_of(call)), record};
  }

  void bind_calls(const std::vector<Aggref*>& aggregates, Fields& fields) {
    const AddAggregate add = [&](engine::AggregateCall call) {
      fields.push_back(builder_.field(call));
      calls_text_.push_back(fields.back().name);
      if (call.argument) call.argument = engine::column_expr(input_for(call.argument));
      spec_.calls.push_back(std::move(call));
      return engine::column_expr(fields.back());
    };
    for (Aggref* aggregate : aggregates) {
      if (cells_.find(as_node(aggregate))) continue;
      cells_.note(aggregate, is_native(aggregate) ? bind_aggregate(aggregate, binder_.resolver(readings_), add)
                                                  : add(kept_call(aggregate)));
    }
  }

  ExprPtr bind_condition(Node* condition) {
    if (!has_subquery(condition)) return binder_.bind_value(cells_, condition);
    throw scope_.origin.at(location_of(condition),
                           not_on_levels("a subquery after a drilldown's WHEN",
                                         "Join the table in FROM, and read its column through an aggregate."));
  }

  RollupSpec::Set set_for(const Choice& choice) {
    RollupSpec::Set set;
    std::set<size_t> keys(plain_keys_.begin(), plain_keys_.end());
    Exprs terms;
    for (size_t dimension = 0; dimension < choice.size(); ++dimension) {
      const LevelParts::Stratum& stratum = parts_.strata[choice[dimension]];
      for (const Node* key : stratum.keys) keys.insert(key_place(key));
      if (const auto unit = spec_.keys[key_place(stratum.keys[0])].unit) set.unit = unit;
      std::ranges::copy(chosen_[choice[dimension]], std::back_inserter(terms));
      if (stratum.condition != nullptr) set.condition = bind_condition(stratum.condition);
      if (!stratum.anchor || anchors_in(choice) > 0) continue;
      Choice above = choice;
      above[dimension] = *stratum.anchor;
      set.anchors.push_back(std::ranges::find(choices_, above) - choices_.begin());
    }
    for (const LevelParts::Members& members : parts_.members) {
      if (static_cast<size_t>(members.dimension) >= choice.size())
        throw malformed_levels(members.keys[0], scope_.origin);
      const Node* key = parts_.strata[choice[members.dimension]].keys[0];
      set.closers.push_back({place_among(members.keys, key), key_place(key)});
      if (set.closers.back().level == members.keys.size()) throw malformed_levels(key, scope_.origin);
    }
    set.keys.assign(keys.begin(), keys.end());
    set.chosen = engine::conjunction(std::move(terms));
    return set;
  }

  std::vector<NodePtr> bind_inputs() {
    std::vector<NodePtr> inputs(1);
    for (const LevelParts::Members& members : parts_.members) {
      spec_.members.push_back(input_for(binder_.bind_value(readings_, members.keys[0])).id);
      const Names names = output_names(members.rows);
      const NodePtr rows = binder_.bind_query(members.rows, &scope_, scope_.origin, names, Bare::kUnbounded).node;
      const Fields fields = first_fields(rows, names.size());
      inputs.push_back(builder_.compute(rows, fields, column_exprs(fields)));
    }
    const Fields fields = plan::only(readings_.rows.node->fields, read_);
    inputs[0] = builder_.compute(readings_.rows.node, fields, column_exprs(fields));
    return inputs;
  }

  std::string text() const {
    Names groups;
    for (const std::vector<size_t>& strata : dimensions_) {
      Names levels;
      for (const size_t place : strata) {
        const LevelParts::Stratum& stratum = parts_.strata[place];
        if (stratum.name)
          levels.push_back(*stratum.name + (stratum.anchor || !chosen_[place].empty() ? " in part" : ""));
      }
      groups.push_back(fmt::format("({})", fmt::join(levels, ", ")));
    }
    for (const size_t key : plain_keys_) groups.push_back(key_fields_[key].name);
    return fmt::format("{}{}{}", fmt::join(calls_text_, ", "), groups.empty() ? "" : " by ", fmt::join(groups, ", "));
  }

  Binder& binder_;
  Builder& builder_;
  Scope& scope_;
  LevelParts parts_;
  Frame readings_{scope_, {}};
  Frame cells_{scope_, {}};
  RollupSpec spec_;
  std::set<engine::ColumnId> read_;  // of the readings
  Nodes keys_;
  Fields key_fields_;
  std::vector<size_t> plain_keys_;
  std::vector<std::vector<size_t>> dimensions_;  // the places of each one's strata
  Fields label_fields_;
  std::vector<Exprs> chosen_;  // for each stratum, the terms that a leaf must pass
  std::vector<Choice> choices_;
  Names calls_text_;
};

Rows Binder::bind_levels(Marker marker, Query* operand, const Scope& outer, const Names& names) {
  Scope scope(operand, &outer, outer.origin);
  return Levels(*this, scope, marker == Marker::kPeriodic).bind(names);
}

}  // namespace dsms::cql
