// dsms.suggest_window() runs what feeds a query's [RANGE AUTO] over the streams' archives, in the caller's session.
#include <algorithm>

#include "api/call.hpp"
#include "cql/definition.hpp"
#include "engine/sizing/survey.hpp"
#include "pg/sql.hpp"
#include "plan/plan.hpp"
#include "plan/tree.hpp"
#include "runtime/input/archive.hpp"
#include "runtime/input/table_scan.hpp"
#include "runtime/plan_shape.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <utils/snapmgr.h>
}

namespace dsms::api {

namespace {

using engine::Time;

plan::NodePtr only_sized_aggregate(const plan::Query& query) {
  std::vector<plan::NodePtr> found;
  for (std::vector<plan::NodePtr> left{query.root}; !left.empty();) {
    const plan::NodePtr node = left.back();
    left.pop_back();
    if (plan::as<plan::SizedAggregate>(node) != nullptr) found.push_back(node);
    std::ranges::copy(node->inputs, std::back_inserter(left));
  }
  if (found.size() == 1) return found[0];
  throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "the query must have exactly one window with RANGE AUTO")
      .hint("Write the window to be sized as, for example, [RANGE AUTO TOLERANCE 0.5].");
}

// The rows of one stream since its last reset, which is where its archive's clock last went back.
class ArchivedInput {
 public:
  ArchivedInput(const plan::Input& input, engine::Feed& feed, Time since, Time until)
      : feed_(feed), cursor_{input.source.relation, 0, runtime::archive_end(input.source.relation), since, until} {
    const std::optional<pg::StreamEntry> stream = pg::find_stream(input.source.relation);
    if (!stream || !stream->archive) {
      throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                      fmt::format("sizing a window needs an archive, and \"{}\" has none", input.source.name))
          .hint(stream ? "Give it one with dsms.alter_stream()."
                       : "Only streams have archives. Read them through a view.");
    }
    columns_ = runtime::attributes_of(input);
    pg::system_sql(R"(
        SELECT end_row FROM (SELECT end_row, lead(coalesce(clock, '-infinity')) OVER (ORDER BY end_row) < clock AS ends
                             FROM dsms.archive WHERE relation = $1) AS chunks
        WHERE ends ORDER BY end_row DESC LIMIT 1)",
                   {stream->relation}, [&](const pg::Row& row) { cursor_.next_row = DatumGetInt64(row[0]); });
  }

  Time clock() const { return clock_; }

  // After the last, the clock is kNever.
  void feed_chunk() {
    const std::optional<runtime::ArchiveCursor::Piece> piece = cursor_.next();
    if (!piece) {
      clock_ = engine::kNever;
      return feed_.finish(engine::kBeginning);
    }
    if (piece->clock > clock_) feed_.advance(clock_ = piece->clock);
    // Rows from before a column was added are a gap to a query too.
    const std::optional<engine::Batch> rows = piece->chunk.project(columns_);
    if (!rows) return;
    const Time* times = rows->column(0).values<Time>();
    const Time from = std::max(clock_, cursor_.from);
    const engine::Batch wanted = rows->select(
        engine::rows_where(rows->size(), [&](size_t row) { return times[row] >= from && times[row] < cursor_.to; }));
    if (!wanted.empty()) feed_.push(wanted);
  }

 private:
  engine::Feed& feed_;
  runtime::ArchiveCursor cursor_;
  std::vector<runtime::Chunk::Attribute> columns_;
  Time clock_ = engine::kBeginning;
};

std::vector<engine::WindowSurvey::Finding> survey_archives(const plan::Plan& plan, const engine::SizingSpec& spec,
                                                           Time since, Time until) {
  engine::WindowSurvey survey(spec, plan.tick, runtime::max_query_memory() / 2, pg::check_for_interrupts);
  const std::unique_ptr<engine::Dataflow> dataflow = plan::instantiate(plan, survey);
  dataflow->memory().set_limit(runtime::max_query_memory());
  std::vector<ArchivedInput> streams;
  for (size_t number = 0; number < plan.inputs.size(); ++number) {
    const plan::Input& input = plan.inputs[number];
    if (input.source.kind != plan::Source::Kind::kTable) {
      streams.emplace_back(input, dataflow->feed(number), since, until);
      continue;
    }
    runtime::scan_table_tree(
        input.source.relation, input.columns, pg::call(GetActiveSnapshot),
        [&](const engine::Batch& rows, auto /*addresses*/) { dataflow->change_table(number, rows); });
  }
  for (;;) {
    pg::check_for_interrupts();
    if (dataflow->step()) continue;
    // The stream that is furthest behind, so that no other's rows pile up.
    const auto next = std::ranges::min_element(streams, {}, &ArchivedInput::clock);
    if (next == streams.end() || next->clock() == engine::kNever) break;
    next->feed_chunk();
  }
  const engine::MemoryAccount::Charge charge(dataflow->memory());
  return survey.findings();
}

}  // namespace

DSMS_FUNCTION(suggest_window) {
  call.begin_rows();
  const plan::Query query = cql::Definition::parse(call.text("cql")).bind(call.optional_duration("tick"));
  const plan::NodePtr sized = only_sized_aggregate(query);
  const engine::SizingSpec& spec = *plan::as<plan::SizedAggregate>(sized)->spec;
  std::vector<engine::WindowSurvey::Finding> findings;
  try {
    findings = survey_archives(plan::optimise({sized->inputs[0], query.tick, query.next_id}), spec,
                               call.optional_time("since").value_or(engine::kBeginning),
                               call.optional_time("until").value_or(engine::kNever));
  } catch (const engine::MemoryLimitExceeded&) {
    throw runtime::memory_error("dsms.max_query_memory");
  }
  if (findings.empty()) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "the archive has too few rows to size a window")
        .hint("It needs rows in at least three slides.");
  }
  bool has_suggested = false;
  for (const auto& [length, error, bytes] : findings) {
    const bool is_suggested = !has_suggested && error <= spec.goal.tolerance;
    has_suggested |= is_suggested;
    call.add_row({pg::AsInterval{length}, error, bytes, is_suggested});
  }
}

}  // namespace dsms::api
