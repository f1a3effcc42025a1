#include "runtime/queries/delivery.hpp"

#include "pg/background.hpp"
#include "pg/values.hpp"

namespace dsms::runtime {

namespace {
constexpr engine::Duration kLongestWrite = 50 * engine::kMillisecond;
constexpr size_t kLargestOutbox = size_t{4} << 20;
constexpr int kRestPerWrite = 8;
constexpr engine::Duration kLongestRest = 250 * engine::kMillisecond;
}  // namespace

void Delivery::forget_error() {
  error_.clear();
  failures_ = 0;
  retry_at_ = engine::kBeginning;
  waiting_since_ = engine::kNever;
}

bool Delivery::has_just_written() const { return pg::now() < rested_at_; }

bool Delivery::attempt(size_t bytes, const std::function<void(Progress&)>& write) {
  const engine::Time now = pg::now();
  waiting_since_ = std::min(waiting_since_, now);
  if (retry_at_ > now) return false;
  try {
    Progress progress = progress_;
    if (!pg::try_without_waiting([&] { write(progress); })) {
      // Each try holds the other queries up for a moment, so they get rarer as the lock lasts.
      retry_at_ = now + std::clamp((now - waiting_since_) / 4, 50 * engine::kMillisecond, engine::kSecond);
      return false;
    }
    progress_ = progress;
  } catch (...) {
    const pg::Error error = pg::Error::current();
    if (failures_ == 0) log_failure(output_, "cannot write its results", error);
    error_ = error.what();
    retry_at_ = now + (engine::kSecond << std::min(failures_++, 6));
    return false;
  }
  const engine::Duration spent = std::max<engine::Duration>(pg::now() - now, 1);
  rested_at_ = now + spent + std::min(kRestPerWrite * spent, kLongestRest);
  const size_t bytes_in_time = bytes * kLongestWrite / spent;
  outbox_limit_ = std::clamp<size_t>(bytes_in_time, 1, kLargestOutbox);
  forget_error();
  return true;
}

void Delivery::open_gap(Gap gap) {
  const bool is_new = !open_until_;
  open_until_ = std::max(open_until_.value_or(engine::kBeginning), std::exchange(gap.to, engine::kNever));
  if (is_new) gaps_.push_back(gap);
}

void Delivery::record_gaps(engine::Time running_at) {
  for (const Gap& gap : std::exchange(gaps_, {})) record_gap(output_, gap);
  if (running_at == engine::kBeginning || !open_until_) return;
  end_gaps(output_, std::max(running_at, *open_until_));
  open_until_.reset();
}

void log_failure(Oid query, const char* what, const pg::Error& error) {
  pg::report(LOG, pg::Error(error.sqlstate(),
                            fmt::format("continuous query \"{}\" {}: {}", pg::name_of(query), what, error.what())));
}

}  // namespace dsms::runtime
