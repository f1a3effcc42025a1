// What the worker stores in order to recover: a checkpoint, and the epochs since. With the input log, these give the
// same events again. Both commit with the output that depends on them.
#pragma once

#include "runtime/queries/checkpoint_store.hpp"
#include "runtime/sources/sources.hpp"

namespace dsms::runtime {

struct StoredEpoch {
  engine::Time time = 0;
  LogPosition position;
  std::map<int64_t, Progress> progress;  // of the queries that wrote

  void persist(engine::Archive& archive) { archive(time, position, progress); }
};

void store_epoch(const StoredEpoch& epoch);

// A checkpoint on its way to the table. Until it is there, the one before and all the epochs since stay in force.
class Checkpoint {
 public:
  enum class Pace : uint8_t {
    kAtOnce,
    kGradual,  // the state is copied to memory, so that queries can go on while it is written
  };

  Checkpoint(Sequencer& sequencer, Sources& sources, const LogPosition& position, Pace pace);

  // Returns true when it is done. Unless it is gradual, the first call is in the transaction that made it.
  bool write_until(engine::Time deadline);
  const LogPosition& position() const { return position_; }

 private:
  LogPosition position_;
  std::vector<int64_t> queries_;
  int64_t last_epoch_ = 0;
  std::optional<CopiedParts> copies_;
  bool is_in_force_ = false;
};

struct Recovered {
  bool had_checkpoint = false;
  LogPosition position;  // of the checkpoint
  std::vector<StoredEpoch> epochs;
};

// The sequencer must have loaded the catalog.
Recovered restore_checkpoint(Sequencer& sequencer, Sources& sources);

// Whether a crash, or a promotion, has emptied the unlogged tables since this was last asked.
bool unlogged_tables_were_emptied();

}  // namespace dsms::runtime
