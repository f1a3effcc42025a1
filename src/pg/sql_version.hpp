// The library works only with the SQL objects of its own version, and a new package replaces it under old ones.
#pragma once

#include <optional>

#include "pg/guard.hpp"

namespace dsms::pg {

// Nothing if this database has that version, or none, or is on its way from one to another.
std::optional<Error> version_mismatch();
void check_version();
// After ALTER EXTENSION. It has all sessions look again.
void announce_new_version();

}  // namespace dsms::pg
