#include "client/common/names.hpp"

#include <fmt/core.h>

namespace dsms::client {

namespace {

// A role that may only write to a stream does not find it in dsms.streams.
constexpr const char* kSimilarName = R"(
  SELECT c.oid::regclass FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE lower(replace($1, '"', '')) IN (lower(relname), lower(nspname || '.' || relname))
    AND CASE WHEN $2 THEN relkind = 'f' ELSE c.oid::regclass::text IN (SELECT name FROM dsms.queries) END
  ORDER BY c.oid LIMIT 1)";

std::string shell_word(std::string_view text) {
  if (text.find('"') == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

}  // namespace

std::string find_relation(RawConnection& connection, const std::string& name, Sought sought) {
  try {
    if (std::string oid = connection.value("SELECT to_regclass($1)::oid", {name}); !oid.empty()) return oid;
  } catch (const Error& error) {
    // It has a space, or too many dots.
    if (!error.sqlstate.starts_with("426") && error.sqlstate != "0A000") throw;
  }
  const bool is_stream = sought == Sought::kStream;
  const std::string similar = connection.value(kSimilarName, {name, is_stream ? "t" : "f"});
  throw Error(fmt::format("{} \"{}\" does not exist", is_stream ? "stream" : "continuous query", name), {},
              !similar.empty() ? fmt::format("Names follow SQL's rules. Perhaps you meant {}", shell_word(similar))
              : is_stream      ? "The stream comes before the file. dsms.create_stream() makes one."
                               : "\"dsms top\" lists the queries that you may read.");
}

}  // namespace dsms::client
