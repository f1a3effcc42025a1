// A restore brings queries back before it has loaded all tables and granted all rights. So the session that restores
// a query holds a lock until it ends, and that query does not start meanwhile.
#pragma once

#include "pg/postgres.hpp"

namespace dsms::runtime {

void begin_restore(Oid query);
// For a session that goes on to use the queries.
void end_restore();
bool is_restoring(Oid query);

}  // namespace dsms::runtime
