#include "cql/bind/bounds.hpp"

#include <algorithm>

#include "cql/expression/expression.hpp"
#include "cql/meaning/inspect.hpp"
#include "cql/tree/markers.hpp"
#include "cql/tree/synthesis.hpp"
#include "pg/fallback.hpp"

extern "C" {
#include <nodes/nodeFuncs.h>
#include <utils/fmgrprotos.h>
#include <utils/timestamp.h>
}

namespace dsms::cql {

namespace {

using engine::Time;
using engine::WindowSpec;

bool is_bound(const Node* node) {
  const Marker marker = marker_of(node);
  return marker == Marker::kWindowStart || marker == Marker::kWindowEnd || marker == Marker::kWindowComplete;
}

const Node* find_bound(const void* tree) {
  const Node* found = nullptr;
  walk(tree, [&](Node* node, int /*depth*/) {
    if (found == nullptr && is_bound(node)) found = node;
    return !IsA(node, Query);
  });
  return found;
}

// Whether the node can be computed apart from the expression that it is in.
bool can_stand_alone(const Node* node) {
  if (IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, SubLink)) return true;
  if (!is_value(node) || IsA(node, Const) || find_bound(node) != nullptr) return false;
  return !contains(node, [](const Node* part) { return IsA(part, CaseTestExpr); });
}

// A function of the instant. Rows of one instant come together, so it is computed once for them.
template <typename Result>
class InstantFunction final : public engine::Function {
 public:
  InstantFunction(std::string text, engine::Storage storage, std::function<Result(Time)> function)
      : Function({std::move(text), false, false}), storage_(storage), function_(std::move(function)) {}

  engine::ColumnPtr apply(const engine::Batch& arguments, engine::Failures& /*failures*/) const override {
    auto result = engine::make_column(storage_, arguments.size());
    const Time* instants = arguments.column(0).values<Time>();
    auto* values = result->template values<Result>();
    for (size_t row = 0; row < arguments.size(); ++row) {
      values[row] = row > 0 && instants[row] == instants[row - 1] ? values[row - 1] : function_(instants[row]);
    }
    return result;
  }

  bool same(const Function& other) const override { return this == &other; }

 private:
  engine::Storage storage_;
  std::function<Result(Time)> function_;
};

template <typename Result>
ExprPtr of_instant(const char* text, const engine::Type& type, const ExprPtr& instant,
                   const std::function<Result(Time)>& function) {
  return call_expr(engine::Op::kKernel, std::make_shared<InstantFunction<Result>>(text, type.storage, function), type,
                   {instant});
}

// Of a window that is evaluated at the instant. One that slides by the calendar has just done so.
Time end_of(const WindowSpec& window, Time instant, engine::Duration tick) {
  if (!window.slide || window.slide->time == 0) return instant + tick;
  return engine::round_down(instant + tick, window.slide->time, window.start_at.value_or(engine::kUnixEpoch));
}

Time start_of(const WindowSpec& window, Time instant, engine::Duration tick) {
  if (!window.range) return engine::kBeginning;
  const Time end = end_of(window, instant, tick);
  if (window.range->months == 0 && window.range->days == 0) return end - window.range->time;
  Interval range{window.range->time, window.range->days, window.range->months};
  return pg::call([&] {
    return DatumGetTimestampTz(
        DirectFunctionCall2(timestamptz_mi_interval, TimestampTzGetDatum(end), IntervalPGetDatum(&range)));
  });
}

bool is_by_time(const WindowSpec& window) { return !window.rows && !window.session_gap; }

}  // namespace

const Node* first_bound(const Query* query) { return find_bound(query->targetList); }

DeferredBounds defer_bounds(const Query* query, const Origin& origin) {
  DeferredBounds deferred{copy_of(query), {}};
  const std::vector<TargetEntry*> outputs = output_columns(deferred.query);
  Nodes parts;
  for (TargetEntry* column : pg::Elements<TargetEntry>(deferred.query->targetList)) {
    Node* value = as_node(column->expr);
    Node* deferred_value = make_column(column->resno, pg::sql_type_of(value));
    if (const Node* call = find_bound(value)) {
      const size_t earlier_parts = parts.size();
      deferred_value = rewrite_tree(value, [&](Node* node, int /*depth*/) -> Node* {
        if (!can_stand_alone(node)) return nullptr;
        parts.push_back(node);
        return make_column(outputs.size() + parts.size(), pg::sql_type_of(node));
      });
      if ((parts.size() > earlier_parts && column->ressortgroupref != 0) ||
          pg::call(expression_returns_set, deferred_value)) {
        throw origin.at(location_of(call), unsupported("grouping, sorting or making rows from a window's bounds",
                                                       "Select the bounds as columns of their own."));
      }
      column->expr = reinterpret_cast<Expr*>(make_null(value));
    }
    if (!column->resjunk) deferred.values.push_back(deferred_value);
  }
  List*& targets = deferred.query->targetList;
  for (size_t part = 0; part < parts.size(); ++part) {
    targets = pg::call(list_insert_nth, targets, static_cast<int>(outputs.size() + part), make_target(parts[part], 0));
  }
  AttrNumber number = 0;
  for (TargetEntry* column : pg::Elements<TargetEntry>(targets)) column->resno = ++number;
  return deferred;
}

const WindowSpec& Bounds::common_slide(const Node* call) const {
  const auto agrees = [&](const WindowSpec& window) {
    return window.slide == windows_.front().slide && window.start_at == windows_.front().start_at;
  };
  if (windows_.empty() || !std::ranges::all_of(windows_, agrees)) {
    throw origin_.at(location_of(call), pg::Error(ERRCODE_WINDOWING_ERROR, "the query's windows have no common end")
                                            .hint("Give all of them the same SLIDE."));
  }
  return windows_.front();
}

ExprPtr Bounds::value(const Node* call, const ExprPtr& instant) const {
  if (!is_bound(call)) return nullptr;
  const Marker marker = marker_of(call);
  if (marker == Marker::kWindowComplete) return complete(instant);
  const WindowSpec& common = common_slide(call);
  if (marker == Marker::kWindowEnd) {
    return of_instant<Time>("window_end()", instant->type, instant,
                            [common, tick = tick_](Time time) { return end_of(common, time, tick); });
  }
  const auto agrees = [&](const WindowSpec& window) {
    return is_by_time(window) && window.range == leading_.front().range;
  };
  if (!std::ranges::all_of(leading_, agrees)) {
    throw origin_.at(location_of(call),
                     pg::Error(ERRCODE_WINDOWING_ERROR, "the query's windows have no common start")
                         .hint("Subtract a length from dsms.window_end(), or take min() of the rows' time."));
  }
  return of_instant<Time>(
      "window_start()", instant->type, instant,
      [window = leading_.front(), tick = tick_](Time time) { return start_of(window, time, tick); });
}

ExprPtr Bounds::complete(const ExprPtr& instant) const {
  if (!coverage_) return engine::boolean_expr(true);
  return of_instant<engine::Bool>("window_complete()", engine::boolean_type(), instant,
                                  [windows = windows_, tick = tick_, coverage = coverage_](Time time) {
                                    return std::ranges::all_of(windows, [&](const auto& window) {
                                      return coverage(start_of(window, time, tick), end_of(window, time, tick));
                                    });
                                  });
}

WindowSpec Bounds::until_next_evaluation(const Node* call) const {
  const WindowSpec& common = common_slide(call);
  WindowSpec window;
  window.range = common.slide.value_or(engine::Length{.time = tick_});
  window.slide = common.slide;
  window.start_at = common.start_at;
  window.calendar = common.calendar;
  window.text = "[until the next evaluation]";
  return window;
}

}  // namespace dsms::cql
