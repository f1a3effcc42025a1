// A query is registered by a trigger, which never fires, on the view that defines it. The trigger's condition names
// the output table and its arguments are the options, so every kind of dump holds the query, and renames change
// nothing. The catalog's row is made from that trigger, both by dsms.register_query() and by a restore.
#pragma once

#include "pg/catalog.hpp"

struct CreateTrigStmt;

namespace dsms::api {

// Makes or replaces the trigger.
void write_registration(const pg::QueryEntry& query);

// After the statement that makes such a trigger.
void read_registration(const CreateTrigStmt& trigger, bool is_restore);

// Forgets the queries that have lost their table, view or trigger. A query goes with the view of one that it reads.
void forget_dropped_queries(bool may_cascade);
// After the view has been replaced.
void restart_readers_of_view(Oid view);
// Gives each query's view the owner of its table.
void refresh_owners();

}  // namespace dsms::api
