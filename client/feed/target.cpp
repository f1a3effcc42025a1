#include "client/feed/target.hpp"

#include <fmt/core.h>

#include "client/common/names.hpp"
#include "client/feed/words.hpp"

namespace dsms::client::feed {

namespace {

constexpr const char* kDescribeStream = R"(
  SELECT c.oid::regclass, c.relname, s.srvname = 'dsms_streams', 'kind=packets' = ANY (f.ftoptions),
         'on_late=error' = ANY (f.ftoptions), pg_has_role(c.relowner, 'USAGE'), has_any_column_privilege(c.oid, 'INSERT')
  FROM pg_catalog.pg_class c
  LEFT JOIN pg_catalog.pg_foreign_table f ON f.ftrelid = c.oid
  LEFT JOIN pg_catalog.pg_foreign_server s ON s.oid = f.ftserver
  WHERE c.oid = $1)";

// A domain has the output function of its base type. A default is taken for constant if it is written as a literal.
constexpr const char* kDescribeColumns = R"(
  SELECT a.attname, quote_ident(a.attname),
         CASE WHEN e.typcategory = 'S' THEN 's'
              WHEN e.typoutput::text IN ('int2out', 'int4out', 'int8out') THEN 'i'
              WHEN e.typoutput::text IN ('float4out', 'float8out', 'numeric_out') THEN 'n'
              WHEN e.typoutput::text IN ('date_out', 'timestamp_out') THEN 'd'
              WHEN e.typoutput::text = 'timestamptz_out' THEN 'z'
              WHEN e.typoutput::text IN ('json_out', 'jsonb_out') THEN 'j'
              ELSE 'o' END,
         t.typcategory = 'A', a.attgenerated <> '',
         (a.attnotnull OR 'time_column=' || a.attname = ANY (f.ftoptions)) AND given IS NULL AND a.attidentity = '',
         given IS NOT NULL OR a.attidentity <> '',
         has_column_privilege(a.attrelid, a.attnum, 'INSERT'),
         CASE WHEN given ~ $re$^([0-9.]+|true|false|'([^']|'')*'::[a-z0-9 ]+(\[\])?)$$re$
              THEN format('SELECT CAST(%s AS %s)', given, format_type(a.atttypid, -1)) END
  FROM pg_catalog.pg_attribute a
  JOIN pg_catalog.pg_foreign_table f ON f.ftrelid = a.attrelid
  JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
  JOIN pg_catalog.pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typelem <> 0 THEN t.typelem ELSE t.oid END
  LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum,
  LATERAL coalesce(pg_get_expr(d.adbin, d.adrelid), t.typdefault) AS given
  WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped
  ORDER BY a.attnum)";

// Gives the values of a result's row from left to right.
class RowReader {
 public:
  RowReader(const RawResult& result, int row) : result_(result.get()), row_(row) {}
  std::string text() { return PQgetvalue(result_, row_, next_++); }
  bool flag() { return text() == "t"; }

 private:
  const PGresult* result_;
  int row_;
  int next_ = 0;
};

Column read_column(RawConnection& connection, RowReader row) {
  Column column;
  column.name = row.text();
  column.quoted_name = row.text();
  column.kind = static_cast<Kind>(row.text().front());
  column.is_array = row.flag();
  column.is_generated = row.flag();
  column.is_required = row.flag();
  const bool has_default = row.flag();
  const bool may_insert = row.flag();
  if (const std::string constant = row.text(); !constant.empty()) column.constant_default = connection.value(constant);
  column.is_left_to_server = column.is_generated || !may_insert || (has_default && !column.constant_default);
  return column;
}

// A header that is written as a comment starts with '#'.
std::string loosely(std::string_view name) {
  std::string key = in_lower_case(name.substr(name.starts_with('#') ? 1 : 0));
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

}  // namespace

Target::Target(RawConnection& connection, const std::string& stream) {
  const RawResult found = connection.query(kDescribeStream, {find_relation(connection, stream, Sought::kStream)});
  if (PQntuples(found.get()) == 0) throw Error(fmt::format("stream \"{}\" has been dropped", stream));
  RowReader row(found, 0);
  name = row.text();
  bare_name = row.text();
  if (!row.flag()) throw Error(fmt::format("\"{}\" is not a stream", stream));
  has_packets = row.flag();
  refuses_late_rows = row.flag();
  is_owned = row.flag();
  if (!row.flag()) throw Error(fmt::format("permission denied for stream {}", name), {}, "Feeding it needs INSERT.");
  const RawResult described = connection.query(kDescribeColumns, {name});
  for (int i = 0; i < PQntuples(described.get()); ++i) columns.push_back(read_column(connection, {described, i}));
}

const Column* Target::find(std::string_view given) const {
  const std::string key = loosely(given);
  const Column* similar = nullptr;
  int similar_count = 0;
  for (const Column& column : columns) {
    if (column.name == given) return &column;
    if (key.empty() || loosely(column.name) != key) continue;
    similar = &column;
    ++similar_count;
  }
  return similar_count == 1 ? similar : nullptr;
}

const Column* Target::column_for(std::string_view given, bool ignore_unknown) const {
  const Column* column = find(given);
  if (column != nullptr && !column->is_generated) return column;
  if (ignore_unknown) return nullptr;
  const char* hint = "Pass --ignore-unknown to leave it out.";
  if (column == nullptr)
    throw Error(fmt::format("stream {} has no column {}", name, shown(given)), description(), hint);
  throw Error(fmt::format("column \"{}\" is filled in by stream {} itself", column->name, name),
              column->name == "ts" ? "A stream takes its rows' own times only if it was made with a time_column." : "",
              hint);
}

std::string Target::copy_statement(const std::vector<const Column*>& listed) const {
  return fmt::format("COPY {} ({}) FROM STDIN", name, names_of(listed));
}

std::vector<const Column*> Target::writable_columns() const {
  std::vector<const Column*> writable;
  for (const Column& column : columns) {
    if (!column.is_generated) writable.push_back(&column);
  }
  return writable;
}

std::string Target::description() const {
  return fmt::format("The stream's columns are {}.", names_of(writable_columns()));
}

std::string names_of(const std::vector<const Column*>& columns) {
  std::string names;
  for (const Column* column : columns) names += (names.empty() ? "" : ", ") + column->quoted_name;
  return names;
}

}  // namespace dsms::client::feed
