// Decides when to commit before the input has ended.
//
// A file is one transaction, and so is a pipe that keeps up. A pipe that leaves its reader waiting for most of a
// second, with rows in hand, is live: from then on its rows are committed as they come.
#pragma once

#include <chrono>
#include <optional>

#include "client/feed/feed.hpp"
#include "client/feed/loader.hpp"

namespace dsms::client::feed {

class Commits {
 public:
  Commits(const Options& options, Loader& loader);

  // An Input::Pulse.
  std::chrono::milliseconds pulse(std::chrono::nanoseconds waited);

 private:
  using Clock = std::chrono::steady_clock;

  Loader& loader_;
  bool may_go_live_;
  std::optional<std::chrono::duration<double>> interval_;
  // Since the first row that is not committed, or since the pipe was last found to keep up.
  std::optional<Clock::time_point> since_;
  std::chrono::nanoseconds waited_{};
};

}  // namespace dsms::client::feed
