// GROUP BY, grouping sets and aggregates.
#include <fmt/ranges.h>

#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/quality.hpp"
#include "cql/bind/shape.hpp"
#include "cql/bind/stage.hpp"

extern "C" {
#include <parser/parse_agg.h>
}

namespace dsms::cql {

// Takes a frame from its rows to its groups.
class Binder::Grouping {
 public:
  Grouping(Binder& binder, Frame& rows) : binder_(binder), builder_(binder.builder_), rows_(rows) {}

  void run() {
    find_keys_and_calls();
    if (!std::ranges::all_of(aggregates_, is_native)) {
      run_general();
    } else {
      run_native();
    }
    const Fields old_keys = rows_.keys;
    rows_.rows = groups_.rows;
    rows_.known = std::move(groups_.known);
    rows_.rename(old_keys, first_fields(rows_.rows.node, old_keys.size()));
  }

 private:
  const Query* query() const { return rows_.scope.query; }

  void add_key(Node* key) {
    keys_.push_back(binder_.bind_value(rows_, key));
    key_fields_.push_back(builder_.field(engine::to_text(keys_.back()), type_of(key)));
    groups_.note(key, engine::column_expr(key_fields_.back()));
  }

  void find_keys_and_calls() {
    const Scope& scope = rows_.scope;
    keys_ = column_exprs(rows_.keys);
    key_fields_ = builder_.renewed(rows_.keys);
    for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(query()->groupClause)) {
      places_[static_cast<int>(clause->tleSortGroupRef)] = keys_.size();
      add_key(scope.key(clause->tleSortGroupRef));
    }
    written_keys_ = keys_.size();
    const Visitor note_read = [&](Node* node) {
      if (is_parameter(node) || groups_.find(node)) return;
      if (auto* aggregate = DSMS_NODE_IF(Aggref, node)) {
        const auto is_same = [&](const Aggref* other) { return pg::call(equal, aggregate, other); };
        if (std::ranges::none_of(aggregates_, is_same)) aggregates_.push_back(aggregate);
      } else if (auto* grouping = DSMS_NODE_IF(GroupingFunc, node)) {
        groupings_.push_back(grouping);
      } else {
        add_key(node);  // PostgreSQL accepts an ungrouped column only if the keys determine it, so it splits no group
      }
    };
    groups_.visit_reads(scope.targets, note_read);
    groups_.visit_reads(scope.flattened(query()->havingQual), note_read);
  }

  void run_native() {
    std::vector<engine::AggregateCall> calls;
    Fields fields = key_fields_;
    const AddAggregate add = [&](engine::AggregateCall call) {
      fields.push_back(builder_.field(call));
      calls.push_back(std::move(call));
      return engine::column_expr(fields.back());
    };
    for (Aggref* aggregate : aggregates_) {
      groups_.note(aggregate, bind_aggregate(aggregate, binder_.resolver(rows_), add, rows_.may_be_absent));
    }
    note_error_bounds(groups_, binder_.resolver(rows_), add);
    if (query()->groupingSets == NIL) {
      groups_.rows.node = builder_.add({plan::Aggregate{keys_, calls}, {rows_.rows.node}, fields});
      return note_groupings({}, nullptr);
    }
    const Sets sets = expand_sets();
    fields.push_back(builder_.field("grouping_set", engine::integer_type()));
    groups_.rows.node = builder_.add({plan::GroupingSets{keys_, calls, sets}, {rows_.rows.node}, fields});
    note_groupings(sets, engine::column_expr(fields.back()));
  }

  using Sets = std::vector<std::vector<size_t>>;

  Sets expand_sets() const {
    Sets sets;
    const List* lists = pg::call(expand_grouping_sets, query()->groupingSets, query()->groupDistinct, -1);
    for (const List* references : pg::Elements<List>(lists)) {
      std::set<size_t> set;
      for (int member = 0; member < list_length(references); ++member) {
        set.insert(places_.at(list_nth_int(references, member)));
      }
      for (size_t dependent = written_keys_; dependent < keys_.size(); ++dependent) set.insert(dependent);
      sets.emplace_back(set.begin(), set.end());
    }
    return sets;
  }

  // GROUPING() has a bit for each argument, which is set where the row's set leaves that key out.
  void note_groupings(const Sets& sets, const ExprPtr& set_number) {
    for (const GroupingFunc* grouping : groupings_) {
      Exprs branches;
      for (int number = 0; number < std::ssize(sets); ++number) {
        int32_t bits = 0;
        for (int argument = 0; argument < list_length(grouping->refs); ++argument) {
          const size_t key = places_.at(list_nth_int(grouping->refs, argument));
          bits = bits * 2 + (std::ranges::binary_search(sets[number], key) ? 0 : 1);
        }
        if (bits == 0) continue;
        branches.push_back(engine::make_expr(engine::Op::kEqual, {set_number, engine::integer_expr(number)}));
        branches.push_back(engine::integer_expr(bits));
      }
      branches.push_back(engine::integer_expr(0));
      groups_.note(grouping, branches.size() == 1 ? branches[0] : engine::make_expr(engine::Op::kCase, branches));
    }
  }

  // Each call gets the rows of one group, so its query needs no GROUP BY: a key has its value in the first row.
  // PostgreSQL's executor counts on that row, so a call with no rows must read no column outside the aggregates.
  void run_general() {
    StageInput input(builder_);
    Nodes values;
    Names names;
    for (size_t key = 0; key < keys_.size(); ++key) {
      values.push_back(input.add(keys_[key]));
      names.push_back(key_fields_[key].name);
    }
    std::set<std::string> functions;
    for (const Aggref* aggregate : aggregates_) {
      values.push_back(
          as_node(input.add_aggregate(aggregate, [&](Node* value) { return binder_.bind_value(rows_, value); })));
      names.push_back(function_name(aggregate->aggfnoid));
      functions.insert(names.back());
    }
    Query* select = input.select(values);
    select->hasAggs = true;
    groups_.rows.node = binder_.run_by_key(input.finish(rows_.rows.node), keys_.size(), select, names,
                                           fmt::format("{}", fmt::join(functions, ", ")));
    const Fields& results = groups_.rows.node->fields;
    groups_.rename(key_fields_, results);
    Exprs calls = column_exprs({results.begin() + std::ssize(keys_), results.end()});
    if (rows_.may_be_absent) stand_for_no_rows(calls, input.select({values.begin() + std::ssize(keys_), values.end()}));
    for (size_t call = 0; call < calls.size(); ++call) groups_.note(aggregates_[call], calls[call]);
    note_groupings({}, nullptr);
  }

  // Where an outer join has found no group, the calls get the values that they have for no rows.
  void stand_for_no_rows(Exprs& calls, Query* of_calls) {
    NodePtr& groups = groups_.rows.node;
    engine::Portions no_rows;
    for (const Field& field : groups->inputs[0]->fields) no_rows.rows.add(engine::make_column(field.type.storage, 0));
    engine::Failures failures;
    of_calls->hasAggs = true;
    const auto procedure = pg::make_procedure({.query = of_calls, .inputs = {groups->inputs[0]->fields}, .text = ""});
    const engine::Batch values = procedure->run({&no_rows, 1}, 1, failures).rows;
    if (!failures.empty()) throw pg::Error(ERRCODE_DATA_EXCEPTION, failures.front().message);
    const ExprPtr is_found = engine::column_expr(builder_.column(groups, engine::boolean_expr(true)));
    for (size_t call = 0; call < calls.size(); ++call) {
      const engine::ColumnPtr& value = values.shared_column(call);
      if (value->is_null(0)) continue;
      calls[call] = engine::make_expr(engine::Op::kCase,
                                      {is_found, calls[call], constant_expr(calls[call]->type, value, "(of no rows)")});
    }
  }

  Binder& binder_;
  Builder& builder_;
  Frame& rows_;
  Frame groups_{rows_.scope, {}};
  Exprs keys_;  // the frame's, then those of GROUP BY, then the columns that those determine
  Fields key_fields_;
  size_t written_keys_ = 0;
  std::map<int, size_t> places_;  // of the keys of GROUP BY, by their references
  std::vector<Aggref*> aggregates_;
  std::vector<GroupingFunc*> groupings_;
};

void Binder::bind_grouping(Frame& frame) { Grouping(*this, frame).run(); }

}  // namespace dsms::cql
