#pragma once

#include "pg/postgres.hpp"

namespace dsms::api {

// After a trigger with dsms.feed_row() has been put on the table. It runs as the table's owner, so the right TRIGGER
// is not enough.
void check_may_feed(Oid table);

}  // namespace dsms::api
