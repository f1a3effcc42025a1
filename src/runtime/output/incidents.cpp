#include "runtime/output/incidents.hpp"

#include <algorithm>

#include "pg/memory_context.hpp"
#include "pg/sql.hpp"
#include "plan/node.hpp"

extern "C" {
#include <lib/stringinfo.h>
#include <utils/json.h>
#include <utils/lsyscache.h>
}

namespace dsms::runtime {

// Well below the most that jsonb holds.
constexpr int kLargestJson = 64 << 20;

std::string row_as_json(const engine::Batch& batch, size_t row, const std::vector<std::string>& names,
                        const std::vector<Oid>& types) {
  const pg::Scratch scratch;
  return pg::call([&]() -> const char* {
    StringInfo json = makeStringInfo();
    for (size_t i = 0; i < names.size(); ++i) {
      if (i > 0) appendStringInfoChar(json, ',');
      escape_json(json, names[i].c_str());
      appendStringInfoChar(json, ':');
      if (batch.column(i).is_null(row)) {
        appendStringInfoString(json, "null");
        continue;
      }
      Oid output = InvalidOid;
      bool is_varlena = false;
      getTypeOutputInfo(types[i], &output, &is_varlena);
      escape_json(json, OidOutputFunctionCall(output, pg::Converter(types[i]).load(batch.column(i), row)));
    }
    return json->len <= kLargestJson ? psprintf("{%s}", json->data) : "";
  });
}

void record_rejected(Oid relation, const std::vector<RejectedRow>& rows, bool sample) {
  if (rows.empty()) return;
  const pg::Scratch scratch;
  const auto array_of = [&](auto field) {
    std::vector<decltype(field(rows[0]))> values;
    values.reserve(rows.size());
    for (const RejectedRow& row : rows) values.push_back(field(row));
    return pg::Value(values);
  };
  pg::system_sql(R"(
      INSERT INTO dsms.rejected_log (relation, time, sqlstate, error, data, count)
      SELECT $1, time, sqlstate, error, nullif(data, '')::jsonb, count
      FROM unnest($2, $3, $4, $5, $6) AS rejected (time, sqlstate, error, data, count))",
                 {relation, array_of([](const RejectedRow& row) { return pg::AsTime{row.time}; }),
                  array_of([](const RejectedRow& row) { return row.sqlstate; }),
                  array_of([](const RejectedRow& row) { return row.error; }),
                  array_of([](const RejectedRow& row) { return row.json; }),
                  array_of([](const RejectedRow& row) { return row.count; })});
  if (!sample) return;
  pg::system_sql(R"(
      DELETE FROM dsms.rejected_log WHERE relation = $1
        AND id <= (SELECT id FROM dsms.rejected_log WHERE relation = $1 ORDER BY id DESC OFFSET $2 LIMIT 1))",
                 {relation, kRejectedSample});
}

std::vector<Gap> losses_after(const std::vector<Oid>& relations, engine::Time time) {
  std::vector<Gap> gaps;
  pg::system_sql(R"(
      SELECT coalesce(starts, '-infinity'), coalesce(ends, 'infinity') FROM dsms.gap_log
      WHERE relation = ANY ($1) AND (ends <= $2) IS NOT TRUE AND reason <> $3)",
                 {relations, pg::AsTime{time}, kSkipped}, [&](const pg::Row& row) {
                   gaps.push_back({DatumGetInt64(row[0]), DatumGetInt64(row[1]), "", {}});
                 });
  return gaps;
}

Gap gap_of(const Chunk& rows, const std::string& reason) {
  const auto [earliest, latest] = std::ranges::minmax(rows.times(plan::kRowTime));
  return {earliest, latest + 1, reason, rows.rows.size()};
}

void record_gap(Oid relation, const Gap& gap) {
  const std::vector<pg::Value> arguments = {relation, pg::AsTime{gap.from}, pg::AsTime{gap.to}, gap.reason,
                                            gap.rows_lost};
  const uint64_t extended = pg::system_sql(R"(
      UPDATE dsms.gap_log SET ends = CASE WHEN ends IS NOT NULL AND $3 IS NOT NULL THEN greatest(ends, $3) END,
                              rows_lost = rows_lost + $5
      WHERE relation = $1 AND id = (SELECT max(id) FROM dsms.gap_log WHERE relation = $1 AND reason = $4)
        AND $2 BETWEEN starts AND coalesce(ends, 'infinity'))",
                                           arguments);
  if (extended > 0) return;
  pg::system_sql("INSERT INTO dsms.gap_log (relation, starts, ends, reason, rows_lost) VALUES ($1, $2, $3, $4, $5)",
                 arguments);
}

void end_gaps(Oid relation, engine::Time time, const std::vector<std::string>& reasons) {
  pg::system_sql(R"(
      UPDATE dsms.gap_log SET ends = greatest(starts, $2)
      WHERE relation = $1 AND ends IS NULL AND (reason = ANY ($3) OR $3 = '{}'))",
                 {relation, pg::AsTime{time}, reasons});
}

}  // namespace dsms::runtime
