#pragma once

#include "cql/text.hpp"
#include "cql/tree.hpp"

namespace dsms::cql {

// Has PostgreSQL parse and analyse the rewritten text, which must be a SELECT that only reads.
Query* analyse(Text& text);

}  // namespace dsms::cql
