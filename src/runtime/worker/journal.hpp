// What the worker stores in order to recover: a checkpoint, and the epochs since. With the input log, these give the
// same events again. Both commit with the output that depends on them.
#pragma once

#include "runtime/worker/sources.hpp"

namespace dsms::runtime {

struct StoredEpoch {
  engine::Time time = 0;
  LogPosition position;
  std::map<int64_t, Progress> progress;  // of the queries that wrote

  void persist(engine::Archive& archive) { archive(time, position, progress); }
};

void store_epoch(const StoredEpoch& epoch);
void store_checkpoint(Sequencer& sequencer, Sources& sources, const LogPosition& position);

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
