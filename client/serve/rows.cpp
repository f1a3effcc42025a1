// The names that go into SQL here come from the catalog, already quoted. A request's are only compared with them.
#include "client/serve/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace dsms::client {

namespace {

constexpr int kMostRowsRead = 100'000;
constexpr int kMostRowsShown = 100;
constexpr int kLongestCell = 500;
constexpr size_t kMostPlottedValues = 4;
constexpr int kMostPoints = 300;
constexpr size_t kMostLines = 10;
constexpr size_t kMostBars = 20;

constexpr const char* kColumnsSql = R"(
  SELECT coalesce(json_agg(json_build_object(
    'name', attname, 'sql_name', quote_ident(attname), 'type', format_type(atttypid, atttypmod),
    'kind', CASE WHEN base = ANY ('{int2, int4, int8}'::regtype[]) THEN 'integer'
                 WHEN base = ANY ('{float4, float8, numeric}'::regtype[]) THEN 'number'
                 WHEN base = 'interval'::regtype THEN 'interval'
                 WHEN typcategory = 'D' THEN 'time' ELSE 'other' END) ORDER BY attnum), '[]')
  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid,
       LATERAL (SELECT coalesce(nullif(typbasetype, 0), t.oid)::regtype AS base) b
  WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
    AND has_column_privilege(attrelid, attnum, 'SELECT'))";

// An archive is read from a little before the clock.
constexpr const char* kStreamSql = R"(
  SELECT name, quote_ident(time_column),
         coalesce(CASE WHEN archive IS NOT NULL THEN clock - interval '5 s' END, '-infinity')
  FROM dsms.streams WHERE name = $1)";

// The name gets its schema, or a WITH query could hide it. Rows after the clock are not the latest: they are left from
// before a reset, as when an older capture is replayed.
constexpr const char* kQuerySql = R"(
  SELECT (pg_identify_object('pg_class'::regclass, name::regclass, 0)).identity, kind, extract(epoch FROM tick),
         coalesce(clock, '9999-12-31'),
         (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = name::regclass AND attnum = 1)
  FROM dsms.queries WHERE name = $1)";

// `taken` has the rows, with their instants, labels and values v0, v1 and so on. If there were more, its oldest instant
// is only a part of one. A point is a round number of ticks wide, and $1 is the tick. Counts are drawn as stacked
// columns, which need even widths, and a series with no label for the rest.
constexpr const char* kPlotSql = R"(
  WITH taken AS MATERIALIZED (
    SELECT {instant} AS instant, left(concat_ws(', ', {label}), 120) COLLATE "C" AS label, {values}
    FROM {table} r {newest} LIMIT {most_rows}
  ), extent AS (
    SELECT coalesce(sum(n), 0) AS rows_read, count(*) AS instants, min(instant) AS first, max(instant) AS last,
           coalesce(extract(epoch FROM max(instant) - min(instant)), 0) AS length
    FROM (SELECT instant, count(*) AS n FROM taken GROUP BY instant) i
  ), scale AS MATERIALIZED (
    SELECT coalesce((SELECT min(width)
                     FROM unnest($1::numeric || '{{0.01, 0.1, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600,
                                                   7200, 21600, 43200, 86400, 604800}}'::numeric[]) width
                     WHERE width % $1 = 0 AND (width * {most_points} >= length
                                               OR instants <= {most_points} AND NOT {is_stacked})),
                    ceil(length / {most_points} / $1) * $1) AS width
    FROM extent
  ), ranked AS MATERIALIZED (
    SELECT label, row_number() OVER (ORDER BY abs({combine}(v0)) DESC NULLS LAST, label) AS rank,
           count(*) OVER () AS series_count
    FROM taken GROUP BY label ORDER BY 2 LIMIT {most_series}
  ), instants AS (
    SELECT ranked.label, rank, instant, {combined} FROM taken LEFT JOIN ranked USING (label)
    WHERE (rank IS NOT NULL OR {is_stacked})
      AND instant > (SELECT CASE WHEN rows_read = {most_rows} AND first < last THEN first ELSE '-infinity' END
                     FROM extent)
    GROUP BY 1, 2, 3
  ), points AS (
    SELECT label, rank, time, json_build_array(time, {merged}) AS point
    FROM instants, scale, LATERAL (SELECT floor(extract(epoch FROM instant) / width) * width AS time) t
    GROUP BY 1, 2, 3
  )
  SELECT json_build_object(
    'rows_read', rows_read, 'is_cut', rows_read = {most_rows}, 'tick', $1, 'width', width,
    'utc_offset', coalesce(extract(timezone FROM last), 0),
    'series_count', coalesce((SELECT max(series_count) FROM ranked), 0),
    'series', ARRAY(SELECT json_build_object('label', label, 'points', json_agg(point ORDER BY time))
                    FROM points GROUP BY label, rank ORDER BY rank))
  FROM extent, scale)";

// Only a scan in the index's order stops at the limit. With no statistics, the planner would rather sort the whole
// span.
constexpr const char* kOnlyIndexScansSql =
    "SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true)";

// Both end at $2, the query's clock. {0} is the table, and {2} its instant.
constexpr const char* kSpanSql = R"(
  WHERE r.{2} <= $2 AND r.{2} > (SELECT max({2}) FROM {0} WHERE {2} <= $2) - interval '{1} s'
  ORDER BY r.{2} DESC)";

// It steps back through the index, an instant at a time.
constexpr const char* kLastInstantsSql = R"(
  WHERE r.{2} <= $2 AND r.{2} >= (
    WITH RECURSIVE back (time, steps) AS (
      SELECT max({2}), 1 FROM {0} WHERE {2} <= $2
      UNION ALL
      SELECT (SELECT max(o.{2}) FROM {0} o WHERE o.{2} < back.time), steps + 1
      FROM back WHERE time IS NOT NULL AND steps < {1})
    SELECT min(time) FROM back WHERE isfinite(time))
  ORDER BY r.{2} DESC)";

struct OutputTable {
  std::string name;
  bool is_stream;
  std::string tick;
  std::string clock;
  std::string instant;  // a stream's first column, which may have been renamed
};

Json only_row(Session& session, const char* statement, const Json& parameters, std::string_view what) {
  const std::string name = text_of(parameters.at("name"));
  const Json rows = session.rows(statement, {name});
  if (rows.empty()) throw Error(fmt::format("there is no {} {} that this role may see", what, name));
  return rows[0];
}

std::string reference_to(const Json& column) { return "r." + text_of(column["sql_name"]); }

// concat() prints a value as psql does, which a cast does not for inet, though it does better for a boolean.
std::string as_text(const Json& column) {
  const char* form = column["type"] == "boolean" ? "{0}::text" : "CASE WHEN num_nulls({0}) = 0 THEN concat({0}) END";
  return fmt::format(fmt::runtime(form), reference_to(column));
}

// Values that would overflow a sum or a mean, and NaN, are left out of a chart.
std::string as_number(const Json& column) {
  const std::string value = reference_to(column);
  if (column["kind"] == "integer") return value + "::float8";
  if (column["kind"] == "interval") return fmt::format("nullif(nullif(date_part('epoch', {}), 'inf'), '-inf')", value);
  if (column["kind"] != "number") throw Error(fmt::format("column {} is not a number", text_of(column["sql_name"])));
  return fmt::format("CASE WHEN abs({0}) < 1e-100 THEN 0 WHEN abs({0}) < 1e100 THEN {0}::float8 END", value);
}

std::vector<Json> columns_named(const Json& names, const Json& columns) {
  std::vector<Json> found;
  for (const Json& name : names) {
    const auto column = std::ranges::find_if(columns, [&](const Json& each) { return each["name"] == name; });
    if (column == columns.end()) throw Error(fmt::format("there is no column \"{}\" to plot", text_of(name)));
    found.push_back(*column);
  }
  return found;
}

// The first rows in `order`, of those that `source` gives. That is what follows FROM, and calls the relation r.
Json shown_rows(Session& session, const Json& columns, const std::string& source, const std::string& order,
                const SqlValues& values = {}) {
  std::vector<std::string> references;
  std::vector<std::string> cells;
  for (const Json& column : columns) {
    references.push_back(reference_to(column));
    cells.push_back(fmt::format("left({0}, {1}) || CASE WHEN length({0}) > {1} THEN '...' ELSE '' END", as_text(column),
                                kLongestCell));
  }
  const std::string statement =
      fmt::format("SELECT {0} FROM (SELECT * FROM (SELECT {1} FROM {2} LIMIT {3}) r {4} LIMIT {5}) r {4}",
                  fmt::join(cells, ", "), fmt::join(references, ", "), source, kMostRowsRead, order, kMostRowsShown);
  return {{"columns", columns}, {"rows", session.rows(statement, values)}};
}

std::string plot_sql(const OutputTable& table, const std::vector<Json>& plotted, const std::vector<Json>& series,
                     const Json& parameters) {
  static const std::set<std::string> aggregates{"sum", "avg", "min", "max"};
  const bool counts = plotted.empty();
  const std::string combine = counts ? "sum" : text_of(parameters.at("combine"));
  if (!aggregates.contains(combine)) throw Error(fmt::format("rows cannot be combined by \"{}\"", combine));
  std::vector<std::string> values;
  std::vector<std::string> combined;
  std::vector<std::string> merged;
  for (size_t i = 0; i < std::max<size_t>(plotted.size(), 1); ++i) {
    values.push_back(fmt::format("{} AS v{}", counts ? "1" : as_number(plotted[i]), i));
    combined.push_back(fmt::format("{0}(v{1}) AS v{1}", combine, i));
    merged.push_back(fmt::format("{}(v{})", counts ? "sum" : "avg", i));
  }
  std::vector<std::string> label{"NULL"};
  for (const Json& column : series) label.push_back(fmt::format("coalesce({}, 'NULL')", as_text(column)));
  const auto span = parameters.at("span").get<uint32_t>();
  const std::string newest = !table.is_stream ? ""
                             : span > 0       ? fmt::format(kSpanSql, table.name, span, table.instant)
                                              : fmt::format(kLastInstantsSql, table.name, kMostPoints, table.instant);
  return fmt::format(kPlotSql, fmt::arg("instant", table.is_stream ? "r." + table.instant : "now()"),
                     fmt::arg("label", fmt::join(label, ", ")), fmt::arg("values", fmt::join(values, ", ")),
                     fmt::arg("table", table.name), fmt::arg("newest", newest), fmt::arg("most_rows", kMostRowsRead),
                     fmt::arg("most_series", table.is_stream ? kMostLines / values.size() : kMostBars),
                     fmt::arg("most_points", kMostPoints), fmt::arg("is_stacked", counts && table.is_stream),
                     fmt::arg("combine", combine), fmt::arg("combined", fmt::join(combined, ", ")),
                     fmt::arg("merged", fmt::join(merged, ", ")));
}

}  // namespace

Json columns_answer(Session& session, const Json& parameters) {
  return session.json(kColumnsSql, {text_of(parameters.at("name"))});
}

Json recent_answer(Session& session, const Json& parameters) {
  const Json stream = only_row(session, kStreamSql, parameters, "stream");
  const std::string time = "r." + text_of(stream[1]);
  return shown_rows(session, columns_answer(session, parameters),
                    fmt::format("{} r WHERE {} >= $1", text_of(stream[0]), time), fmt::format("ORDER BY {} DESC", time),
                    {text_of(stream[2])});
}

Json output_answer(Session& session, const Json& parameters) {
  const Json query = only_row(session, kQuerySql, parameters, "query");
  const bool is_stream = query[1] == "stream";
  const OutputTable table{text_of(query[0]), is_stream, text_of(query[2]), text_of(query[3]),
                          is_stream ? text_of(query[4]) : ""};
  const Json columns = columns_answer(session, parameters);
  const std::vector<Json> plotted = columns_named(parameters.at("values"), columns);
  const std::vector<Json> series = columns_named(parameters.at("series"), columns);
  if (plotted.size() > kMostPlottedValues)
    throw Error(fmt::format("at most {} values can be plotted together", kMostPlottedValues));
  const std::string plot = plot_sql(table, plotted, series, parameters);
  const std::string by_value = plotted.empty() ? "" : reference_to(plotted[0]) + " DESC NULLS LAST";
  Json output;
  if (table.is_stream) {
    session.rows(kOnlyIndexScansSql);
    const std::string newest_first = fmt::format("ORDER BY r.{} DESC", table.instant);
    output =
        shown_rows(session, columns, fmt::format("{} r WHERE r.{} <= $1 {}", table.name, table.instant, newest_first),
                   newest_first + (plotted.empty() ? "" : ", " + by_value), {table.clock});
    output["plot"] = session.json(plot, {table.tick, table.clock});
  } else {
    output = shown_rows(session, columns, table.name + " r", plotted.empty() ? "" : "ORDER BY " + by_value);
    // Its one point has the time of day, to the millisecond.
    output["plot"] = session.json(plot, {"0.001"});
  }
  return output;
}

}  // namespace dsms::client
