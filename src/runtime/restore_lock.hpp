// A restore brings queries back before it has loaded all tables and granted all rights. So the sessions that restore
// them hold a lock until they end, and no query starts meanwhile.
#pragma once

namespace dsms::runtime {

void begin_restore();
// For a session that goes on to use the queries.
void end_restore();
bool is_restoring();

}  // namespace dsms::runtime
