// dsms.max_memory, which the queries of all databases share.
#pragma once

#include "runtime/queries/scheduler.hpp"

namespace dsms::runtime {

// Publishes what this worker's queries hold. While all workers together hold too much, the largest query fails.
void enforce_memory_budget(Scheduler::Queries& queries);

}  // namespace dsms::runtime
