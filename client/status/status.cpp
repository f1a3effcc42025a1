#include "client/status/status.hpp"

#include <fmt/core.h>

namespace dsms::client {

namespace {

// `columns` are of `tables`, which have the columns `name` and `clock`.
pqxx::result with_gaps(Connection& connection, std::string_view columns, std::string_view tables) {
  return connection.execute(fmt::format(R"(
      SELECT name, kind, state, {}, coalesce(gaps, 0) AS gaps, coalesce(rows_lost, 0) AS rows_lost,
             CASE WHEN isfinite(clock) THEN extract(epoch FROM clock) END AS clock,
             to_char(clock, 'YYYY-MM-DD HH24:MI:SS') AS clock_text, extract(epoch FROM clock_timestamp()) AS taken
      FROM {} LEFT JOIN (SELECT name, count(*) AS gaps, sum(rows_lost) AS rows_lost FROM dsms.gaps GROUP BY 1) g USING (name)
      ORDER BY name)",
                                        columns, tables));
}

}  // namespace

Status::Status(Connection& connection)
    : streams(with_gaps(connection, "rows, late_rows, set_aside_rows", "dsms.streams")),
      queries(with_gaps(connection,
                        "last_error, waiting_for, extract(epoch FROM lag) AS lag, rows_written, rows_rejected, "
                        "memory_bytes, backlog_bytes, output_bytes, cpu",
                        "dsms.queries LEFT JOIN (SELECT query AS name, extract(epoch FROM sum(cpu_time)) AS cpu "
                        "FROM dsms.operators GROUP BY 1) o USING (name)")),
      sources(connection.execute(R"(
          SELECT stream, kind, name, state, packets, dropped, progress, last_error,
                 extract(epoch FROM clock_timestamp()) AS taken
          FROM dsms.sources ORDER BY stream, kind, name)")) {}

}  // namespace dsms::client
