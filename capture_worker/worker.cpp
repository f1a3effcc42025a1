// The capture worker: reads one source, and puts its packets in the buffer.
#include <algorithm>

#include "capture_worker/buffer.hpp"
#include "pg/background.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <tcop/tcopprot.h>
}

namespace dsms::capture {

namespace {

using engine::Duration;
using engine::kMillisecond;
using engine::Time;

constexpr size_t kBatchPackets = 2048;
constexpr Duration kHeartbeat = 20 * kMillisecond;
// Longer than the kernel holds a packet back.
constexpr Duration kLastPackets = 100 * kMillisecond;

// SELECT on a stream shows all columns of its newest packets, but to decode them all would slow a busy source down.
// So they are decoded for a run of packets in each period, and at the end of a file.
class Sampler {
 public:
  ColumnSet extra_columns(bool is_live, const SourceStatus& status, Time now) {
    if (now >= next_run_) {
      next_run_ = now + kPeriod;
      run_end_ = status.packets + kRun;
    }
    const double packets_left =
        static_cast<double>(status.bytes_total - std::min(status.bytes_total, status.bytes_done)) *
        static_cast<double>(status.packets) / static_cast<double>(status.bytes_done + 1);
    if (is_live) return status.packets < run_end_ ? header_columns() : 0;
    return status.packets < run_end_ || packets_left < 3 * kRun ? (ColumnSet{1} << packet_columns().size()) - 1 : 0;
  }

 private:
  static constexpr uint64_t kRun = 10000;
  static constexpr Duration kPeriod = 500 * kMillisecond;

  Time next_run_ = engine::kBeginning;
  uint64_t run_end_ = 0;
};

class Capture {
 public:
  explicit Capture(Sender& sender) : sender_(sender), task_(sender.task()), source_(task_.open()) {}

  void run() {
    while (!status_.ended && status_.packets < task_.skip) {
      pg::absorb_signals();
      source_->read(1, std::min<uint64_t>(kBatchPackets, task_.skip - status_.packets));
      status_ = source_->status();
    }
    while (deliver()) pg::absorb_signals();
  }

 private:
  // Returns false at the end.
  bool deliver() {
    const Time now = pg::now();
    if (sender_.asked_to_stop()) stop_at_ = std::min(stop_at_, now + kLastPackets);
    Message message;
    message.columns = 1 | sender_.wanted() | sampler_.extra_columns(task_.is_live, status_, now);
    message.packets = source_->read(message.columns, kBatchPackets);
    const size_t count = message.packets.size();
    const bool heartbeat = now >= next_heartbeat_;
    status_.packets += count;
    if (!task_.is_live || heartbeat || now >= stop_at_) status_ = source_->status();
    message.read_through = count < kBatchPackets ? now : message.packets.column(0).values<Time>()[count - 1];
    message.status = status_;
    message.status.ended |= message.read_through >= stop_at_;
    message.warnings = source_->take_warnings();

    const bool pause = count < kBatchPackets && (task_.is_live || count == 0);
    if (heartbeat) next_heartbeat_ = now + kHeartbeat;
    if (count > 0 || heartbeat || message.status.ended || !message.warnings.empty()) {
      if (!sender_.send(message, heartbeat || message.status.ended) || message.status.ended) return false;
    }
    if (pause) {
      const Wait wait = source_->wait();
      pg::sleep_until(std::min(next_heartbeat_, engine::shifted(now, std::min(wait.at_most, kHeartbeat))),
                      wait.descriptor);
    }
    return true;
  }

  Sender& sender_;
  Task task_;
  std::unique_ptr<PacketSource> source_;
  Sampler sampler_;
  SourceStatus status_;
  Time next_heartbeat_ = engine::kBeginning;
  Time stop_at_ = engine::kNever;
};

}  // namespace

extern "C" PGDLLEXPORT void dsms_capture_main(Datum segment) {
  pg::entry([&] {
    pg::handle_signals(die);
    std::optional<Sender> sender = Sender::attach(segment);
    if (!sender) return;
    try {
      Capture(*sender).run();
    } catch (const SourceError& error) {
      Message message;
      message.status.ended = true;
      message.sqlstate = error.sqlstate;
      message.error = error.what();
      message.hint = error.hint;
      sender->send(message, true);
    }
  });
}

}  // namespace dsms::capture
