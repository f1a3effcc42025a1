// The checks that need no plan: rights, and what a continuous query may not use.
#pragma once

#include "cql/relations.hpp"
#include "cql/text.hpp"

namespace dsms::cql {

// A registered query in FROM.
struct QueryRead {
  Oid output = InvalidOid;
  engine::Duration tick = 0;
  Origin origin;
};

// Checks the query and the views that it reads, for the current user. Returns the registered queries that they read.
std::vector<QueryRead> inspect(Query* query, const Origin& origin, Relations& relations);

// Refuses the SQL that the binder has no plan for, in this query or expression but not below it.
void refuse_unsupported(const Query* query, const Origin& origin);
void refuse_unsupported(const Node* expression, const Origin& origin);
pg::Error unsupported(const std::string& what, const std::string& hint);

}  // namespace dsms::cql
