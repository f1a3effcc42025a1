#include "cql/bind/overload.hpp"

#include <fmt/ranges.h>

#include "pg/guard.hpp"
#include "pg/overload.hpp"
#include "pg/sketch_types.hpp"
#include "pg/types.hpp"
#include "pg/values.hpp"
#include "plan/estimate.hpp"

extern "C" {
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

constexpr const char* kWhatCanBeSampled =
    "Rows can be sampled on their way through filters, joins and windows by time to the result, or to aggregates that "
    "run natively and have no DISTINCT. They cannot under LIMIT, DISTINCT, window functions, windows of ROWS or "
    "SESSION, or a GROUP BY of the columns by which they are sampled.";

pg::Error refusal_of(plan::CannotEstimate::Cause cause) {
  const auto refusal = [](const char* message, const char* hint) {
    return pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, message).hint(hint);
  };
  switch (cause) {
    case plan::CannotEstimate::Cause::kScaledSample:
      return refusal("the results of this query cannot be scaled up from a sample", kWhatCanBeSampled);
    case plan::CannotEstimate::Cause::kNothingToShed:
      return refusal("this query has no input that it can sample to meet a lag_target", kWhatCanBeSampled);
    case plan::CannotEstimate::Cause::kNoWindow:
      return refusal("this query has no window that it can sample at its memory limit", kWhatCanBeSampled);
    case plan::CannotEstimate::Cause::kNoGroups: break;
  }
  return refusal("this query has no groups that it can drop at its memory limit",
                 "That takes a GROUP BY directly over a window by time, with aggregates that run natively and have no "
                 "DISTINCT.");
}

// Nothing unless the stream has all the columns.
std::optional<std::vector<int>> shedding_keys(const plan::Source& source, const std::vector<std::string>& names) {
  std::vector<int> columns;
  for (const std::string& name : names) {
    const AttrNumber column = pg::call(get_attnum, source.relation, name.c_str());
    if (column <= 0) return std::nullopt;
    // The rows that are kept tell of the column's values.
    if (pg::call(pg_class_aclcheck, source.relation, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
        pg::call(pg_attribute_aclcheck, source.relation, column, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
      throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                      fmt::format("permission denied for column \"{}\" of stream {}", name, source.name));
    }
    pg::require_hash(pg::engine_type({pg::call(get_atttype, source.relation, column)}));
    columns.push_back(column - (source.kind == plan::Source::Kind::kStreamQuery ? 1 : 0));
  }
  return columns;
}

}  // namespace

plan::Query with_leeway(const plan::Query& query, const Leeway& leeway) {
  const pg::Overload options = pg::Overload::of(leeway.options);
  bool has_asked = false;
  bool has_keys = false;
  const auto keys_of = [&](const plan::Source& source) {
    std::optional<std::vector<int>> keys = shedding_keys(source, options.shed_by);
    has_asked = true;
    has_keys |= keys.has_value();
    return keys;
  };
  try {
    return plan::with_estimates(
        query, {options.lag_target.has_value(), options.at_memory_limit == pg::Overload::AtLimit::kSample,
                options.at_memory_limit == pg::Overload::AtLimit::kHeavyGroups, keys_of, leeway.seed, leeway.throttle});
  } catch (const plan::CannotEstimate& error) {
    if (has_keys || !has_asked) throw refusal_of(error.cause);
    throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                    fmt::format("no stream that the query can sample has all the columns of shed_by: {}",
                                fmt::join(options.shed_by, ", ")));
  }
}

}  // namespace dsms::cql
