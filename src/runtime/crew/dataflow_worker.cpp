// The process of a dataflow worker. It holds nothing that lasts: the query worker stores its results and its state.
#include <algorithm>
#include <map>

#include "engine/share/commons.hpp"
#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "runtime/crew/job.hpp"
#include "runtime/crew/process.hpp"
#include "runtime/crew/watchdog.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/snapmgr.h>
}

namespace dsms::runtime::crew {

namespace {

class DataflowWorker {
 public:
  explicit DataflowWorker(std::unique_ptr<Channel> channel) : channel_(std::move(channel)) {}

  // Returns when the query worker has gone. If it is asked to exit, it stays a little for the last checkpoint.
  void serve() {
    for (bool is_wanted = true; is_wanted;) {
      watchdog::watch_epoch([&] {
        do {
          pg::absorb_signals();
          is_wanted = exchange();
        } while (is_wanted && (take_turns() || lingers()));
      });
      if (is_wanted) pg::sleep_until(engine::kNever);
    }
  }

 private:
  // Under the watchdog, which ends the process in the end.
  static bool lingers() {
    if (watchdog::is_asked_to_exit()) pg::sleep_until(pg::now() + engine::kSecond);
    return watchdog::is_asked_to_exit();
  }

  bool exchange() {
    return channel_->exchange([&](Message order) {
      if (order.kind == Message::Kind::kClose) return closed_.push_back(order.job);
      jobs_.try_emplace(order.job, order.job, *channel_).first->second.take(std::move(order));
    });
  }

  bool has_work() const {
    return !closed_.empty() || std::ranges::any_of(jobs_, [](const auto& job) { return job.second.has_work(); });
  }

  // Returns whether there was anything to do.
  bool take_turns() {
    engine::forget_stale_batches();
    if (!has_work()) return false;
    pg::call([] {
      SetCurrentStatementStartTimestamp();
      StartTransactionCommand();
      PushActiveSnapshot(GetTransactionSnapshot());
    });
    for (const uint64_t job : std::exchange(closed_, {})) jobs_.erase(job);
    for (auto& [id, job] : jobs_) {
      if (!job.has_work()) continue;
      job.take_turn();
      exchange();
    }
    pg::call([] {
      PopActiveSnapshot();
      CommitTransactionCommand();
    });
    return true;
  }

  std::unique_ptr<Channel> channel_;
  std::map<uint64_t, Job> jobs_;
  std::vector<uint64_t> closed_;
};

}  // namespace

extern "C" PGDLLEXPORT void dsms_dataflow_main(Datum segment) {
  pg::entry([&] {
    watchdog::handle_signals();
    std::unique_ptr<Channel> channel = Channel::attach(segment);
    if (!channel) return;
    connect_worker(channel->database());
    // Never destroyed: at exit, PostgreSQL has already taken apart what the destructors would touch.
    static auto* worker = new DataflowWorker(std::move(channel));
    worker->serve();
  });
}

}  // namespace dsms::runtime::crew
