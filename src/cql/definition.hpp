// From the text of a query or view to its logical plan.
#pragma once

#include "cql/bind/coverage.hpp"
#include "cql/bind/overload.hpp"
#include "pg/postgres.hpp"
#include "plan/node.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace dsms::cql {

class Text;

// CQL that PostgreSQL has analysed, with its windows and operators as marker functions. It lives in the memory context
// in which it was made. Errors point into the user's text, where there is one.
class Definition {
 public:
  static Definition parse(const std::string& cql);
  static Definition load(Oid view);

  // Checks that the current user may read all that it reads, and that it can be run. Without a tick it takes the
  // default. The result stays valid after the transaction. `advise` sends notices about likely mistakes.
  // A plan that is to run needs `coverage`, for dsms.window_complete().
  plan::Query bind(std::optional<engine::Duration> tick, bool advise = false, Coverage coverage = {},
                   const Leeway& leeway = {}) const;
  // The same checks for a view, which has no tick yet and need not read a stream.
  void check_as_view() const;

  // Makes a view that the current user owns. The caller checks the right to create it in that schema.
  Oid store(Oid schema, const std::string& name) const;

 private:
  Definition(Query* query, std::shared_ptr<const Text> text) : query_(query), text_(std::move(text)) {}

  Query* query_;
  std::shared_ptr<const Text> text_;  // nullptr if it was loaded
};

}  // namespace dsms::cql
