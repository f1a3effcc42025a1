#include "client/feed/commits.hpp"

#include <utility>

namespace dsms::client::feed {

namespace {

using std::chrono::milliseconds;

constexpr milliseconds kTrial{1000};
// Well within a stream's usual lateness, so that several feeds do not make each other's rows late.
constexpr milliseconds kLiveInterval{100};
constexpr milliseconds kWaitWithRows{20};
constexpr milliseconds kWaitWithoutRows{1000};

}  // namespace

Commits::Commits(const Options& options, Loader& loader) : loader_(loader), may_go_live_(!options.single_transaction) {
  if (options.commit_every) interval_.emplace(*options.commit_every);
}

milliseconds Commits::pulse(std::chrono::nanoseconds waited) {
  if (!loader_.holds_rows() || !may_go_live_) return kWaitWithoutRows;
  const Clock::time_point now = Clock::now();
  since_ = since_.value_or(now);
  waited_ += waited;
  if (!interval_ && now - *since_ >= kTrial) {
    if (2 * std::exchange(waited_, {}) > now - *since_) {
      loader_.note(
          "the pipe stays open, so rows are committed as they come; --single-transaction would wait for its end");
      interval_ = kLiveInterval;
    } else {
      since_ = now;
    }
  }
  if (interval_ && now - *since_ >= *interval_) {
    loader_.commit();
    since_.reset();
  }
  return kWaitWithRows;
}

}  // namespace dsms::client::feed
