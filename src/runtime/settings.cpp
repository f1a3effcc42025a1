#include "runtime/settings.hpp"

#include <unistd.h>

#include <climits>
#include <fstream>

#include "engine/data/tuning.hpp"
#include "plan/techniques.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace dsms::runtime {

namespace {

constexpr int kMegabyte = 1024;
constexpr int kBatchRows = engine::Tuning().batch_rows;

int query_memory_kilobytes = 2048 * kMegabyte;
int memory_kilobytes = 0;
int backlog_kilobytes = 256 * kMegabyte;
int checkpoint_milliseconds = 30000;
int workers = 1;
int stall_seconds = 30;
int batch_rows = kBatchRows;
bool constant_hash = false;
bool share_filters = true;
int scheduling_policy = static_cast<int>(Scheduling::kChain);

constexpr config_enum_entry kSchedulingPolicies[] = {{"chain", static_cast<int>(Scheduling::kChain), false},
                                                     {"round_robin", static_cast<int>(Scheduling::kRoundRobin), false},
                                                     {"fifo", static_cast<int>(Scheduling::kFifo), false},
                                                     {nullptr, 0, false}};

// Of the machine, or of the container if that has less.
size_t available_bytes() {
  size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (size_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  return bytes;
}

void define_size(const char* name, const char* description, int* kilobytes) {
  DefineCustomIntVariable(name, description, nullptr, kilobytes, *kilobytes, kMegabyte, MAX_KILOBYTES, PGC_SIGHUP,
                          GUC_UNIT_KB, nullptr, nullptr, nullptr);
}

}  // namespace

void define_settings() {
  memory_kilobytes = static_cast<int>(std::min<size_t>(available_bytes() / 1024 / 4, MAX_KILOBYTES));
  pg::call([] {
    define_size("dsms.max_memory", "Sets the memory of all continuous queries at which the largest fails.",
                &memory_kilobytes);
    define_size("dsms.max_query_memory", "Sets the memory at which a continuous query fails.", &query_memory_kilobytes);
    define_size("dsms.max_backlog", "Sets how much input is kept for a query that is behind.", &backlog_kilobytes);
    DefineCustomIntVariable("dsms.checkpoint_interval", "Sets the time between checkpoints of continuous queries.",
                            nullptr, &checkpoint_milliseconds, checkpoint_milliseconds, 0, INT_MAX, PGC_SIGHUP,
                            GUC_UNIT_MS, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "dsms.max_stall", "Sets how long a continuous query may hold the others up before it fails.", nullptr,
        &stall_seconds, stall_seconds, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_S, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("dsms.workers", "Sets how many processes may run each database's continuous queries.",
                            nullptr, &workers, workers, 1, kMostWorkers, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable("dsms.share_filters",
                             "Lets queries that test a column against different values share one look-up.", nullptr,
                             &share_filters, true, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
    DefineCustomEnumVariable("dsms.scheduling", "Sets which continuous query runs first in a burst.", nullptr,
                             &scheduling_policy, scheduling_policy, kSchedulingPolicies, PGC_SIGHUP, 0, nullptr,
                             nullptr, nullptr);
    DefineCustomBoolVariable("dsms.share_subplans", "Lets queries that are registered do equal work only once.",
                             nullptr, &plan::techniques.shared_subplans, true, PGC_USERSET, 0, nullptr, nullptr,
                             nullptr);
    DefineCustomBoolVariable("dsms.share_windows", "Lets queries that are registered keep their windows in one store.",
                             nullptr, &plan::techniques.shared_windows, true, PGC_USERSET, 0, nullptr, nullptr,
                             nullptr);
    DefineCustomIntVariable(
        "dsms.batch_rows", "For tests: sets the batch size of queries that are registered.", nullptr, &batch_rows,
        kBatchRows, 1, 65536, PGC_SUSET, GUC_NOT_IN_SAMPLE, nullptr,
        [](int rows, void* /*extra*/) { engine::tuning.batch_rows = rows; }, nullptr);
    DefineCustomBoolVariable(
        "dsms.constant_hash", "For tests: makes all keys collide in queries that are registered.", nullptr,
        &constant_hash, false, PGC_SUSET, GUC_NOT_IN_SAMPLE, nullptr,
        [](bool constant, void* /*extra*/) { engine::tuning.hash_mask = constant ? 0 : ~uint32_t{0}; }, nullptr);
    MarkGUCPrefixReserved("dsms");
  });
}

size_t max_query_memory() { return size_t{1024} * query_memory_kilobytes; }
size_t max_memory() { return size_t{1024} * memory_kilobytes; }
size_t max_backlog() { return size_t{1024} * backlog_kilobytes; }
size_t worker_count() { return workers; }
bool shares_filters() { return share_filters; }
Scheduling scheduling() { return static_cast<Scheduling>(scheduling_policy); }
const char* scheduling_name() { return kSchedulingPolicies[scheduling_policy].name; }
int max_stall() { return stall_seconds; }
int checkpoint_interval() { return checkpoint_milliseconds; }

pg::Error memory_error(const char* setting) {
  return {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, fmt::format("the query needs more memory than {} allows", setting)};
}

}  // namespace dsms::runtime
