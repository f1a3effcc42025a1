#include "runtime/crew/process.hpp"

#include <malloc.h>

#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "pg/version.hpp"
#include "runtime/crew/watchdog.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace dsms::runtime {

void connect_worker(Oid database) {
  pg::call(BackgroundWorkerInitializeConnectionByOid, database, InvalidOid, BGWORKER_BYPASS_ALLOWCONN);
  become_query_worker();
  // Batches come and go all the time, and should not be handed back to the kernel and faulted in again.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  for (const auto& [name, value] : {std::pair("synchronous_commit", "off"),
                                    {"default_transaction_isolation", "read committed"},
                                    {"default_transaction_read_only", "off"},
                                    {"lock_timeout", "0"},
                                    {"jit", "off"}}) {
    pg::call(SetConfigOption, name, value, PGC_SUSET, PGC_S_OVERRIDE);
  }
  if (pg::kHasTransactionTimeout) pg::call(SetConfigOption, "transaction_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
  watchdog::start();
}

}  // namespace dsms::runtime
