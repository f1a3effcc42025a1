// Waiting for the query worker.
#pragma once

#include "runtime/shared/status.hpp"

namespace dsms::api {

// Raises an error that hints at COMMIT if the caller's transaction hides work from the worker, or would block it.
void check_can_wait(const char* function);
void warn_of_held_queries();

// Gives the worker a moment to publish all that has been committed. It does not fail if there is no worker.
void wait_for_status();
runtime::Status current_status();

// Gives the worker a moment to write the results of all that has been committed.
void wait_for_results();

}  // namespace dsms::api
