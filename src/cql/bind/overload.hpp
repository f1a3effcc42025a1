#pragma once

#include <memory>
#include <string>
#include <vector>

namespace dsms::engine {
class Throttle;
}

namespace dsms::plan {
struct Query;
}

namespace dsms::cql {

// What a query may give up. By default that is nothing.
struct Leeway {
  std::vector<std::string> options{};  // as for pg::Overload
  uint64_t seed = 0;
  std::shared_ptr<engine::Throttle> throttle{};  // only a plan that is to run needs one
};

// Adds what the options, scaled samples and error bounds need, or raises an error that says why it cannot.
plan::Query with_leeway(const plan::Query& query, const Leeway& leeway);

}  // namespace dsms::cql
