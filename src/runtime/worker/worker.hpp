#pragma once

#include "runtime/input/log_reader.hpp"
#include "runtime/queries/balancer.hpp"
#include "runtime/shared/control.hpp"
#include "runtime/worker/journal.hpp"

namespace dsms::runtime {

// Runs a database's continuous queries, an epoch at a time.
class Worker {
 public:
  static void watch_roles();
  // Runs an epoch. Returns when to run the next, unless news comes first; nothing if no streams are left.
  std::optional<engine::Time> run_epoch();
  static bool has_news();
  // Saves all that a restart would otherwise lose.
  void shut_down();

 private:
  struct Waiter {
    Stage stage;
    uint64_t ticket;
    engine::Time time = engine::kNever;  // of the first epoch that saw it
    std::optional<uint64_t> sequence{};
  };

  void take_requests();
  bool begin_transaction();
  void commit();
  void recover();
  std::span<const Record> redo(const std::vector<StoredEpoch>& epochs, std::vector<Record>& records);
  void seal(std::span<const Record> records);
  bool work();
  void drain(engine::Time deadline = engine::kNever);
  bool write();
  bool is_ready_for_checkpoint();
  void begin_checkpoint();
  std::optional<LogPosition> write_checkpoint(engine::Time deadline);
  void recycle(const LogPosition& saved);
  engine::Time checkpoint_time() const;
  engine::Time serve_waiters();
  void publish_status();

  Sequencer sequencer_;
  Sources sources_{sequencer_};
  Balancer balancer_;
  Epoch epoch_;
  LogReader log_;
  Oid extension_ = InvalidOid;
  bool is_redoing_ = false;

  std::vector<Waiter> waiters_;
  Tickets seen_{};
  std::map<Oid, ReplayRequest> replay_requests_;

  std::map<int64_t, Progress> written_;  // in this epoch
  bool must_store_epoch_ = false;
  bool must_checkpoint_ = false;
  bool has_unsaved_ = false;
  std::optional<Checkpoint> checkpoint_;  // one that is being written
  engine::Time checkpointed_at_ = 0;
  engine::Duration checkpoint_cost_ = 0;
  engine::Time last_input_at_ = engine::kBeginning;
  engine::Time next_poll_ = engine::kNever;
  engine::Time published_at_ = engine::kBeginning;
};

}  // namespace dsms::runtime
