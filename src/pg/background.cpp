#include "pg/background.hpp"

#include <algorithm>
#include <csignal>

#include "pg/guard.hpp"

extern "C" {
#include <miscadmin.h>
#include <postmaster/interrupt.h>
#include <storage/latch.h>
#include <storage/sinval.h>
#include <utils/guc.h>
#include <utils/memutils.h>
#include <utils/timestamp.h>
#include <utils/wait_event.h>
}

namespace dsms::pg {

BackgroundWorker describe_background_worker(const char* role, const char* function) {
  BackgroundWorker worker{};
  snprintf(worker.bgw_name, BGW_MAXLEN, "stream_dsms %s", role);
  strlcpy(worker.bgw_type, worker.bgw_name, BGW_MAXLEN);
  strlcpy(worker.bgw_library_name, "stream_dsms", BGW_MAXLEN);
  strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  return worker;
}

BackgroundWorkerHandle* start_background_worker(const char* role, const char* function, Datum argument) {
  BackgroundWorker worker = describe_background_worker(role, function);
  worker.bgw_main_arg = argument;
  worker.bgw_notify_pid = MyProcPid;
  BackgroundWorkerHandle* handle = nullptr;
  MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
  call(RegisterDynamicBackgroundWorker, &worker, &handle);
  MemoryContextSwitchTo(previous);
  return handle;
}

bool is_running(BackgroundWorkerHandle* worker) {
  pid_t pid = 0;
  return call(GetBackgroundWorkerPid, worker, &pid) != BGWH_STOPPED;
}

void handle_signals(void (*on_terminate)(int)) {
  pqsignal(SIGTERM, on_terminate);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  BackgroundWorkerUnblockSignals();
}

void absorb_signals() {
  ResetLatch(MyLatch);
  check_for_interrupts();
  if (catchupInterruptPending != 0) call(ProcessCatchupInterrupt);
  if (ConfigReloadPending != 0) {
    ConfigReloadPending = 0;
    call(ProcessConfigFile, PGC_SIGHUP);
  }
}

void sleep_until(engine::Time time, int descriptor) {
  const engine::Time start = now();
  if (time <= start) return;
  const long milliseconds = (std::min(time - start, engine::kDay) + engine::kMillisecond - 1) / engine::kMillisecond;
  constexpr int kEvents = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH;
  if (descriptor < 0) {
    call(WaitLatch, MyLatch, kEvents, milliseconds, PG_WAIT_EXTENSION);
  } else {
    call(WaitLatchOrSocket, MyLatch, kEvents | WL_SOCKET_READABLE, descriptor, milliseconds, PG_WAIT_EXTENSION);
  }
}

engine::Time now() { return GetCurrentTimestamp(); }

}  // namespace dsms::pg
