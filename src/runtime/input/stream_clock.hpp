#pragma once

#include <algorithm>

#include "pg/catalog.hpp"

namespace dsms::runtime {

// What an event-time stream's clock follows from. The worker's copy decides what is late. Writers share another, the
// gate, which they move as they commit, so that they can refuse late rows without waiting for the worker.
struct StreamClock {
  engine::Time greatest = engine::kBeginning;
  engine::Time promised = engine::kBeginning;
  engine::Time last_input = engine::kBeginning;  // by the wall clock
  bool finished = false;

  engine::Time at(engine::Time now, const pg::StreamEntry& stream) const {
    if (greatest == engine::kBeginning) return promised;
    const bool idle = stream.idle_timeout && now - last_input >= *stream.idle_timeout;
    return std::max(promised, std::min(greatest + (idle ? now - last_input : 0), now) - stream.lateness);
  }

  // When the clock comes to `clock` if nothing more arrives.
  engine::Time reaches(engine::Time clock, const pg::StreamEntry& stream) const {
    if (greatest == engine::kBeginning) return engine::kNever;
    const engine::Time needed = clock + stream.lateness;
    if (needed <= greatest) return needed;
    if (!stream.idle_timeout) return engine::kNever;
    return std::max(needed, last_input + std::max(*stream.idle_timeout, needed - greatest));
  }

  // Call before `observe`, so that a clock that moved on by itself does not step back.
  void settle(engine::Time now, const pg::StreamEntry& stream) { promised = at(now, stream); }

  void observe(engine::Time latest, engine::Time now) {
    greatest = std::max(greatest, latest);
    last_input = now;
  }
};

}  // namespace dsms::runtime
