#include "client/serve/api.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "client/serve/rows.hpp"

namespace dsms::client {

namespace {

constexpr int kDeepestJson = 4;

constexpr const char* kStatusSql = R"(
  SELECT json_build_object(
    'database', current_database(), 'role', current_user,
    'streams', ARRAY(SELECT s FROM dsms.streams s ORDER BY name),
    'queries', ARRAY(SELECT q FROM (SELECT *, extract(epoch FROM lag) AS lag_seconds FROM dsms.queries) q
                     ORDER BY name),
    'sources', ARRAY(SELECT s FROM dsms.sources s ORDER BY stream, name),
    'now', extract(epoch FROM now()), 'utc_offset', extract(timezone FROM now())))";

constexpr const char* kPlanSql = R"(
  SELECT json_build_object(
    'operators', ARRAY(SELECT o FROM (SELECT *, extract(epoch FROM cpu_time) AS cpu_seconds
                                      FROM dsms.operator_status($1)) o ORDER BY number),
    'now', extract(epoch FROM clock_timestamp()),
    'shared', ARRAY(SELECT w FROM dsms.shared_work w WHERE query = $1)))";

constexpr const char* kDefinitionSql =
    "SELECT json_build_object('cql', (SELECT obj_description(definition, 'pg_class') FROM dsms.queries WHERE name = "
    "$1))";

constexpr const char* kLossesSql = R"(
  WITH gaps AS (
    SELECT * FROM dsms.gaps WHERE name = coalesce($1, name) ORDER BY ends DESC, starts DESC LIMIT 100
  ), rejected AS (
    SELECT name, time, sqlstate, left(error, 1000) AS error, left(data::text, 2000) AS data, count
    FROM (SELECT * FROM dsms.rejected_rows WHERE name = coalesce($1, name) ORDER BY time DESC NULLS LAST LIMIT 100) r
  )
  SELECT json_build_object('gaps', ARRAY(SELECT g FROM gaps g ORDER BY ends DESC, starts DESC),
                           'rejected', ARRAY(SELECT r FROM rejected r ORDER BY time DESC NULLS LAST)))";

Json status_answer(Session& session, const Json& /*parameters*/) { return session.json(kStatusSql); }

Json plan_answer(Session& session, const Json& parameters) {
  return session.json(kPlanSql, {text_of(parameters.at("name"))});
}

Json definition_answer(Session& session, const Json& parameters) {
  return session.json(kDefinitionSql, {text_of(parameters.at("name"))});
}

Json losses_answer(Session& session, const Json& parameters) {
  const Json& name = parameters.at("name");
  return session.json(kLossesSql, {name.is_null() ? std::nullopt : std::optional(text_of(name))});
}

// The lines are the plan for explain. For the others they are the object's name, as the status views spell it.
Json call_answer(Session& session, const Json& parameters) {
  static const std::set<std::string> functions{"explain",     "register_query", "alter_query",
                                               "pause_query", "resume_query",   "alter_stream"};
  const std::string function = text_of(parameters.at("function"));
  if (!functions.contains(function)) throw Error(fmt::format("the visualiser does not call \"{}\"", function));
  const Json& named = parameters.at("arguments");
  std::vector<std::string> arguments;
  SqlValues values;
  for (const auto& [name, value] : named.items()) {
    values.emplace_back(text_of(value));
    arguments.push_back(fmt::format("{} => ${}", session.identifier(text_of(name)), values.size()));
  }
  Json rows = session.rows(fmt::format("SELECT dsms.{}({})", function, fmt::join(arguments, ", ")), values);
  if (function != "explain") rows = session.rows("SELECT $1::text::regclass", {text_of(named.at("name"))});
  Json lines = Json::array();
  for (const Json& row : rows) lines.push_back(row[0]);
  return {{"lines", lines}, {"notices", session.notices()}};
}

// Copying a value takes stack in proportion to its depth.
Json parse_shallow(const std::string& body) {
  return Json::parse(body, [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kDeepestJson) throw Error("the request is nested too deeply");
    return true;
  });
}

}  // namespace

Json answer(Sessions& sessions, const std::string& endpoint, const std::string& body) {
  static const std::map<std::string, Json (*)(Session&, const Json&)> endpoints{
      {"status", status_answer}, {"plan", plan_answer},    {"definition", definition_answer},
      {"losses", losses_answer}, {"call", call_answer},    {"columns", columns_answer},
      {"output", output_answer}, {"recent", recent_answer}};
  const auto found = endpoints.find(endpoint);
  if (found == endpoints.end()) throw Error(fmt::format("there is no request \"{}\"", endpoint));
  const Json parameters = parse_shallow(body);
  return sessions.run(endpoint == "call" ? Sessions::Mode::kWrite : Sessions::Mode::kRead,
                      [&](Session& session) { return found->second(session, parameters); });
}

}  // namespace dsms::client
