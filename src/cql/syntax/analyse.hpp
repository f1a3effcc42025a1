#pragma once

#include "cql/tree/text.hpp"
#include "cql/tree/tree.hpp"

namespace dsms::cql {

// Has PostgreSQL parse and analyse the rewritten text, which must be a SELECT that only reads.
Query* analyse(Text& text);

}  // namespace dsms::cql
