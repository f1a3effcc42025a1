// What the processes that run queries have in common.
#pragma once

#include "pg/postgres.hpp"

namespace dsms::runtime {

// Connects, fixes the settings that no database or role may change for it, and starts the watchdog.
void connect_worker(Oid database);

}  // namespace dsms::runtime
