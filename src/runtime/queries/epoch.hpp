#pragma once

#include "runtime/input/log.hpp"

namespace dsms::runtime {

// One round of the worker, in one transaction. It fixes the time, and which of the log's transactions count.
struct Epoch {
  engine::Time time = 0;
  SnapshotData* snapshot = nullptr;
  // What the snapshot sees, and no query has been handed yet.
  std::span<const Record> unapplied;
};

}  // namespace dsms::runtime
