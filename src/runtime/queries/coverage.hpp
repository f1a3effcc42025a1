#pragma once

#include "runtime/output/incidents.hpp"

namespace dsms::runtime {

// The stretches of time for which a query has had all of its input, for dsms.window_complete().
class Coverage {
 public:
  // `relations` are the query and all under it.
  explicit Coverage(std::vector<Oid> relations) : relations_(std::move(relations)) {}

  void restart();
  // Input is whole only from the latest start, and up to the earliest end.
  void start_at(engine::Time time) { start_ = std::max(start_, time); }
  void end_at(engine::Time time) { end_ = std::min(end_, time); }
  // Gaps may have been recorded since they were read.
  void forget_gaps() { gaps_.reset(); }

  // `from` is kBeginning for a window that goes back to the start.
  bool is_whole(engine::Time from, engine::Time to);

  void persist(engine::Archive& archive) { archive(start_, end_); }

 private:
  std::vector<Oid> relations_;
  engine::Time start_ = engine::kBeginning;
  engine::Time end_ = engine::kNever;
  std::optional<std::vector<Gap>> gaps_;  // those that end after `gaps_from_`
  engine::Time gaps_from_ = engine::kBeginning;
};

}  // namespace dsms::runtime
