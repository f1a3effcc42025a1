// The checks that need no plan: rights, and what a continuous query may not use.
#pragma once

#include "cql/meaning/relations.hpp"
#include "cql/tree/text.hpp"

namespace dsms::cql {

// A registered query in FROM.
struct QueryRead {
  Oid output = InvalidOid;
  engine::Duration tick = 0;
  Origin origin;
};

// Checks the query and the views that it reads, for the current user. Returns the registered queries that they read.
std::vector<QueryRead> inspect(Query* query, const Origin& origin, Relations& relations);

pg::Error unsupported(const std::string& what, const std::string& hint);

}  // namespace dsms::cql
