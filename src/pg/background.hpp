// What all background workers of the extension need.
#pragma once

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include <postmaster/bgworker.h>
}

namespace dsms::pg {

BackgroundWorker describe_background_worker(const char* role, const char* function);
// This process's latch is set when it starts and exits. nullptr if no slot is free; else the caller frees the handle.
BackgroundWorkerHandle* start_background_worker(const char* role, const char* function, Datum argument);
// Also while it waits to be started.
bool is_running(BackgroundWorkerHandle* worker);

void handle_signals(void (*on_terminate)(int));
// Resets the latch, and acts on signals and on changes to the configuration.
void absorb_signals();
// Or until the latch is set, or the descriptor can be read.
void sleep_until(engine::Time time, int descriptor = -1);

engine::Time now();

}  // namespace dsms::pg
