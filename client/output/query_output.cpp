#include "client/output/query_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "client/common/copy_text.hpp"
#include "client/common/error.hpp"
#include "client/common/names.hpp"

namespace dsms::client {

namespace {

constexpr const char* kOutputStatus = R"(
  SELECT CASE WHEN q.notify THEN quote_ident(c.relname) END, q.state, q.last_error, q.kind, q.keep = '0',
         has_table_privilege(c.oid, 'SELECT')
  FROM pg_catalog.pg_class c LEFT JOIN dsms.queries q ON q.name = $2 WHERE c.oid = $1)";

constexpr const char* kOutputPosition =
    "SELECT rewinds, coalesce(instant, '-infinity'), rows_written FROM dsms.output_position($1)";

// No row if it has no unit: 08:00 may be meant as a time of day, and 1767254400 as seconds since 1970.
// "5 min ago" is a negative length, and means what "5 min" does.
constexpr const char* kLengthBefore = R"(
  SELECT $1::timestamptz - greatest(length, -length) FROM CAST($2::text AS interval) length WHERE $2 ~* '[a-z]')";

constexpr const char* kOutputColumns = R"(
  SELECT attname, typcategory = 'N', quote_ident(attname), attrelid::regclass
  FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";

// Statistics are always behind on such a table, so the planner is not left to choose.
constexpr const char* kReadingSettings = R"(
  BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
  SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashagg = off;
  SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0)";

// age() counts back from `now`. With it, a row's xmin is widened to an xid8.
constexpr const char* kStretches = R"(
  SELECT number, concat_ws(' AND ', 'true',
           format('%s - (age(xmin)::int8 & 4294967295) >= ', now) || transaction,
           format('%s - (age(xmin)::int8 & 4294967295) < ', now) || lead(transaction) OVER in_order,
           $3 || ' >= ' || quote_literal(first_after),
           $3 || ' <= ' || quote_literal(lead(last_before) OVER in_order))
  FROM (SELECT number, transaction, last_before, first_after FROM dsms.rewinds WHERE query = $1::oid
        UNION ALL SELECT 0, NULL, NULL, NULL) r,
       (SELECT next::text::int8 + age(xid(next)) FROM pg_snapshot_xmax(pg_current_snapshot()) next) n (now)
  WHERE number >= $2 WINDOW in_order AS (ORDER BY number) ORDER BY number)";

std::string cell(const RawResult& result, int column, int row = 0) { return PQgetvalue(result.get(), row, column); }

bool has_rows(const RawResult& result) { return PQntuples(result.get()) > 0; }

// Empty if the server finds a value to be wrong.
std::string value_if_valid(RawConnection& connection, const char* statement, const SqlValues& values) {
  try {
    return connection.value(statement, values);
  } catch (const Error& error) {
    if (!error.sqlstate.starts_with("22")) throw;
    return {};
  }
}

// Only a value of type json can bring a line end, and then between its tokens.
constexpr const char* kRowAsJson = R"(replace(replace(row_to_json(t.*)::text, E'\n', ' '), E'\r', ' '))";

}  // namespace

QueryOutput::QueryOutput(RawConnection& connection, const std::string& query)
    : oid(find_relation(connection, query, Sought::kQuery)), name(query) {
  refresh(connection);
  if (!is_readable_)
    throw Error(fmt::format("permission denied for {}", name), {}, "Following it needs SELECT on all of it.");
  if (state.empty()) {
    throw Error(fmt::format("{} is not a continuous query", name), {},
                "\"dsms top\" lists the queries. To follow a stream, register a query that selects from it.");
  }
}

void QueryOutput::refresh(RawConnection& connection) {
  // Instants are sent back as text, and only this style is sure to be read as it was meant.
  if (!connection.setting("DateStyle").starts_with("ISO")) connection.query("SET DateStyle = ISO");
  const bool was_standby = connection.is_standby();
  RawResult status(nullptr, PQclear);
  RawResult written(nullptr, PQclear);
  RawResult listed(nullptr, PQclear);
  // The first two go by the name, so they are asked again if that has changed.
  do {
    status = connection.query(kOutputStatus, {oid, name});
    written = connection.query(kOutputPosition, {name});
    listed = connection.query(kOutputColumns, {oid});
    if (!has_rows(listed))
      throw Error(fmt::format("table {} {}", name, columns.empty() ? "has no columns" : "has been dropped"));
  } while (std::exchange(name, cell(listed, 3)) != cell(listed, 3));

  channel = cell(status, 0);
  state = cell(status, 1);
  // There all queries show as paused, while their rows do come.
  if (was_standby && state == "paused") state = "running";
  last_error = cell(status, 2);
  if (!state.empty()) is_stream = cell(status, 3) == "stream";
  keeps_rows = cell(status, 4) != "t";
  is_readable_ = cell(status, 5) == "t";
  written_.reset();
  if (has_rows(written)) written_ = {std::stoll(cell(written, 0)), cell(written, 1), 0, std::stoll(cell(written, 2))};

  columns.clear();
  for (int row = 0; row < PQntuples(listed.get()); ++row)
    columns.push_back({cell(listed, 0, row), cell(listed, 1, row) == "t"});
  instant_column_ = cell(listed, 2);
}

std::vector<QueryOutput::Stretch> QueryOutput::begin_reading(RawConnection& connection, int64_t rewinds) const {
  connection.checked(PQexec(connection.handle(), kReadingSettings));
  const RawResult found = connection.query(kStretches, {oid, std::to_string(rewinds), instant_column_});
  std::vector<Stretch> stretches;
  for (int row = 0; row < PQntuples(found.get()); ++row) {
    Stretch stretch{std::stoll(cell(found, 0, row)), cell(found, 1, row)};
    if (has_written() && stretch.rewinds > written_->rewinds) break;
    if (has_written() && stretch.rewinds == written_->rewinds)
      stretch.condition += fmt::format(" AND {} <= {}", instant_column_, connection.literal(written_->instant));
    stretches.push_back(std::move(stretch));
  }
  return stretches;
}

OutputPosition QueryOutput::before_last(RawConnection& connection, int64_t count) const {
  const Stretch last = begin_reading(connection, 0).back();
  const RawResult found =
      connection.query(fmt::format("SELECT DISTINCT {0} FROM ONLY {1} WHERE {2} ORDER BY {0} DESC OFFSET {3} LIMIT 1",
                                   instant_column_, name, last.condition, count));
  connection.query("COMMIT");
  OutputPosition position;
  position.rewinds = last.rewinds;
  if (has_rows(found)) position.instant = cell(found, 0);
  return position;
}

OutputPosition QueryOutput::before_time(RawConnection& connection, const std::string& time) const {
  OutputPosition position = before_last(connection, 0);
  std::string before = value_if_valid(connection, "SELECT $1::timestamptz - interval '1 microsecond'", {time});
  if (before.empty()) before = value_if_valid(connection, kLengthBefore, {position.instant, time});
  if (before.empty()) {
    throw Error(fmt::format("\"{}\" is neither a timestamp nor a length with a unit", time), {},
                "Write it as '2026-01-01 08:00', 'today 08:00' or '5 min'.");
  }
  position.instant = std::move(before);
  return position;
}

void QueryOutput::read_stretch(RawConnection& connection, const Stretch& stretch, OutputPosition& position,
                               RowEncoding encoding, const RowHandler& handle) const {
  if (stretch.rewinds > position.rewinds) position = {stretch.rewinds, "-infinity", 0, position.rows_read};
  const bool as_json = encoding == RowEncoding::kJson;
  // The order within an instant is fixed too, so that one that was cut short can be taken up again.
  const std::string select =
      fmt::format("SELECT {3} FROM ONLY {1} t WHERE {2} AND {0} {4} {5} ORDER BY t.{0}, t.ctid", instant_column_, name,
                  stretch.condition, as_json ? instant_column_ + ", " + kRowAsJson : "*",
                  position.rows_of_instant > 0 ? ">=" : ">", connection.literal(position.instant));
  int64_t to_skip = position.rows_of_instant;
  // It may have been written in another time zone.
  if (to_skip > 0) position.instant = connection.value("SELECT $1::timestamptz", {position.instant});
  std::string storage;
  copy_out(connection, select, [&](std::string_view row) {
    const std::string_view instant = row.substr(0, row.find('\t'));
    if (instant != position.instant) {
      position.instant = instant;
      position.rows_of_instant = to_skip = 0;
    }
    if (to_skip-- > 0) return;
    ++position.rows_of_instant;
    if (position.rows_read) ++*position.rows_read;
    handle(as_json ? unescaped(row.substr(instant.size() + 1), storage) : row);
  });
  position.rows_of_instant = 0;
}

int64_t QueryOutput::read_new(RawConnection& connection, OutputPosition& position, RowEncoding encoding,
                              const RowHandler& handle) const {
  if (position == written_) return 0;
  if (written_ && !has_written() && !position.rows_read) position.rows_read = 0;
  for (const Stretch& stretch : begin_reading(connection, position.rewinds))
    read_stretch(connection, stretch, position, encoding, handle);
  connection.query("COMMIT");

  // A crash can take back the last rows. They are then written again, and the reader is ahead until they have been.
  if (!has_written() || position.rewinds > written_->rewinds) return 0;
  if (position.rewinds == written_->rewinds &&
      connection.value("SELECT $1::timestamptz > $2::timestamptz", {position.instant, written_->instant}) == "t")
    return 0;
  const int64_t missed = *written_->rows_read - position.rows_read.value_or(*written_->rows_read);
  position = *written_;
  return std::max<int64_t>(missed, 0);
}

void QueryOutput::read_all(RawConnection& connection, RowEncoding encoding, const RowHandler& handle) const {
  const bool as_json = encoding == RowEncoding::kJson;
  std::string storage;
  copy_out(connection, fmt::format("SELECT {} FROM ONLY {} t", as_json ? kRowAsJson : "*", name),
           [&](std::string_view row) { handle(as_json ? unescaped(row, storage) : row); });
}

std::string QueryOutput::fingerprint(RawConnection& connection) const {
  return connection.value(fmt::format("SELECT (count(*), sum(xmin::text::int8)) FROM ONLY {}", name));
}

}  // namespace dsms::client
