// What happens as the server loads the library.
#include "api/copy_reader.hpp"
#include "api/ddl.hpp"
#include "cql/meaning/settings.hpp"
#include "pg/guard.hpp"
#include "runtime/settings.hpp"
#include "runtime/shared/control.hpp"
#include "runtime/worker/launcher.hpp"

extern "C" {
#include <miscadmin.h>

PG_MODULE_MAGIC;

// NOLINTNEXTLINE(bugprone-reserved-identifier): PostgreSQL looks for this name
PGDLLEXPORT void _PG_init() {
  using namespace dsms;
  pg::entry([] {
    if (!process_shared_preload_libraries_in_progress) {
      throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "stream_dsms must be loaded as the server starts")
          .hint("Add stream_dsms to shared_preload_libraries, and restart the server.");
    }
    cql::define_settings();
    runtime::define_settings();
    runtime::request_shared_memory();
    // pg_upgrade copies tables' files, so nothing may write to them meanwhile.
    if (!IsBinaryUpgrade) runtime::register_launcher();
    api::watch_ddl();
    api::watch_copies();
  });
}
}
