#include "cql/bind/sample.hpp"

#include "cql/tree/markers.hpp"
#include "pg/sketch_types.hpp"
#include "pg/values.hpp"
#include "plan/approximation.hpp"

namespace dsms::cql {

namespace {

// The arguments of the two markers.
enum SampleArgument : uint8_t { kSamplePercent, kSampleRows, kSampleSeed, kSampleScaled, kSampleKeys };
enum DistinctArgument : uint8_t { kDistinctError, kDistinctEvery, kDistinctKeys };

constexpr double kLeastPercent = 1e-6;

class SampleBinder {
 public:
  SampleBinder(const Scope& scope, const FuncExpr* marker, Builder& builder)
      : scope_(scope), marker_(marker), builder_(builder) {}

  bool is_reservoir() const { return argument(kSampleRows).has_value(); }

  NodePtr fraction(NodePtr stream) {
    const double percent = DatumGetFloat8(argument(kSamplePercent).value_or(0));
    if (!(percent >= kLeastPercent && percent <= 100))
      throw refusal(kSamplePercent, "a sample must be from 0.000001 to 100 percent");
    engine::SampleSpec spec{.seed = seed()};
    if (percent < 100) spec.highest_draw = static_cast<int64_t>(std::ldexp(percent / 100, 63));
    const bool is_scaled = DatumGetBool(argument(kSampleScaled).value_or(0));
    if (is_scaled) {
      spec.scale = static_cast<int32_t>(std::lround(100 / percent));
      spec.highest_draw = engine::highest_draw(spec.scale);
      if (std::abs(spec.scale * percent - 100) > 0.1) {
        throw refusal(kSamplePercent, "a scaled sample must be of one row in a whole number")
            .hint("Use a percentage such as 50, 33.33, 25, 10 or 0.1.");
      }
    }
    std::string names;
    const std::vector<engine::ColumnId> ids = keys(stream, kSampleKeys, names);
    const std::string text = fmt::format("{} percent{}{}, seed {}{}", percent, ids.empty() ? "" : " by ", names,
                                         static_cast<int64_t>(spec.seed), is_scaled ? ", scaled" : "");
    const auto kind = is_scaled ? plan::Approximation::Kind::kScaledSample : plan::Approximation::Kind::kSample;
    return builder_.add(plan::sample_node(stream, kind, spec, ids, drawn_fields(), text));
  }

  // The window's rows with the lowest draws.
  NodePtr reservoir(const NodePtr& window) {
    const int64_t rows = DatumGetInt64(argument(kSampleRows).value_or(0));
    if (rows < 1 || rows > INT32_MAX) throw refusal(kSampleRows, "a sample must be from 1 to 2147483647 rows");
    const auto* clauses = plan::as<plan::Window>(window);
    if (clauses == nullptr) {
      throw refusal(kSampleRows, "a sample of so many rows needs a window before it", ERRCODE_WRONG_OBJECT_TYPE)
          .hint("Write [RANGE 1 MINUTE] [SAMPLE 100 ROWS], or [RANGE UNBOUNDED] for all rows so far.");
    }
    const Fields drawn = drawn_fields();
    NodePtr stream = builder_.add(
        plan::sample_node(window->inputs[0], plan::Approximation::Kind::kSample, {.seed = seed()}, {}, drawn,
                          fmt::format("a draw for each row, seed {}", static_cast<int64_t>(seed()))));
    if (plan::is_by_time(window))
      stream = builder_.add(plan::contenders_node(stream, clauses->spec, rows, drawn[1].id));
    return builder_.top(builder_.window(stream, *clauses),
                        {.partition = {}, .order = {{drawn[1].id, false, false}}, .limit = rows});
  }

  NodePtr distinct(NodePtr stream, std::optional<engine::Duration> tick) {
    const std::optional<Datum> given = argument(kDistinctError);
    const double percent = given ? DatumGetFloat8(*given) : 100 * engine::BloomFilter::kUsualError;
    if (!(percent >= kLeastPercent && percent <= 50))
      throw refusal(kDistinctError, "the error must be from 0.000001 to 50 percent");
    std::optional<engine::Duration> period;
    if (const std::optional<Datum> every = argument(kDistinctEvery)) period = pg::duration_of(*every, "EVERY");
    if (period && (*period == 0 || *period % tick.value_or(1) != 0))
      throw refusal(kDistinctEvery, "EVERY must be a positive multiple of the tick");
    std::string text;
    const std::vector<engine::ColumnId> ids = keys(stream, kDistinctKeys, text);
    text += fmt::format(", error {} percent{}", percent, period ? ", every " + pg::duration_text(*period) : "");
    return builder_.add(plan::first_seen_node(stream, ids, percent / 100, period, text));
  }

 private:
  pg::Error refusal(int place, const char* message, int sqlstate = ERRCODE_INVALID_PARAMETER_VALUE) const {
    return scope_.origin.at(location_of(list_nth(marker_->args, place)), pg::Error(sqlstate, message));
  }

  std::optional<Datum> argument(int place) const {
    const auto* value = DSMS_NODE_IF(Const, list_nth(marker_->args, place));
    if (value == nullptr) throw misplaced(marker_of(as_node(marker_)), as_node(marker_), scope_.origin);
    return value->constisnull ? std::nullopt : std::optional(value->constvalue);
  }

  uint64_t seed() const { return DatumGetInt64(argument(kSampleSeed).value_or(0)); }

  Fields drawn_fields() {
    return {builder_.field("scale", engine::integer_type()), builder_.field("draw", engine::bigint_type())};
  }

  std::vector<engine::ColumnId> keys(NodePtr& stream, int first, std::string& names) {
    std::vector<engine::ColumnId> ids;
    for (int place = first; place < list_length(marker_->args); ++place) {
      Node* key = scope_.flattened(list_nth(marker_->args, place));
      const ExprPtr value = scope_.bind(key);
      if (!reads_only({value}, stream)) throw scope_.misplaced_outer_value(location_of(key));
      pg::require_hash(value->type);
      names += (ids.empty() ? "" : ", ") + engine::to_text(value);
      ids.push_back(builder_.column(stream, value).id);
    }
    return ids;
  }

  const Scope& scope_;
  const FuncExpr* marker_;
  Builder& builder_;
};

}  // namespace

Rows bind_sample(const Scope& scope, const FuncExpr* marker, Rows rows, Builder& builder,
                 std::optional<engine::Duration> tick) {
  SampleBinder binder(scope, marker, builder);
  const bool is_distinct = marker_of(as_node(marker)) == Marker::kDistinct;
  if (!is_distinct && binder.is_reservoir()) return {binder.reservoir(rows.node)};
  if (!rows.time) {
    throw scope.origin.at(
        marker->location,
        pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("{} needs a stream", is_distinct ? "DISTINCT in square brackets" : "a sample in percent"))
            .hint("Put it directly after a stream, before any window."));
  }
  rows.node = is_distinct ? binder.distinct(rows.node, tick) : binder.fraction(rows.node);
  return rows;
}

}  // namespace dsms::cql
