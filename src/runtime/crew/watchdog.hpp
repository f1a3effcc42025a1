// Ends what would otherwise hold the worker up without end.
#pragma once

#include "pg/postgres.hpp"

namespace dsms::runtime::watchdog {

// Installs the worker's signal handlers.
void handle_signals();
// Once the process is connected.
void start();

// Asked to exit, the worker ends its epoch and saves its state. It gives that up if the epoch goes on for seconds.
bool is_asked_to_exit();
void watch_epoch(const std::function<void()>& epoch);

// Inside an epoch: cancels `body` with an error once it has run for dsms.max_stall.
void watch_query(const std::function<void()>& body);

}  // namespace dsms::runtime::watchdog
