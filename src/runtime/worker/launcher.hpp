// Keeps a query worker running for each database that has streams.
#pragma once

#include "pg/postgres.hpp"

namespace dsms::runtime {

void register_launcher();

// Keeps the worker out of the database until the transaction ends, for a statement that needs it to have no sessions.
void vacate_database(Oid database, bool is_copied);

// Whether this database's worker keeps failing, or finds no room to start.
bool lacks_worker();

// A database copied from a template may have come with streams.
void look_for_new_databases();

}  // namespace dsms::runtime
