#include "runtime/sources/retries.hpp"

#include <algorithm>

#include "pg/guard.hpp"

namespace dsms::runtime {

void Retries::warn(const std::string& source, const std::string& fault) {
  if (std::exchange(last_error_, fault) == fault) return;
  pg::report(LOG, pg::Error(ERRCODE_IO_ERROR, fmt::format("reading packets from \"{}\": {}", source, fault)));
}

void Retries::fail(const std::string& source, const capture::SourceError& error, engine::Time now) {
  constexpr int kMostDoublings = 6;
  warn(source, error.hint.empty() ? error.what() : fmt::format("{}. {}", error.what(), error.hint));
  next_ = now + (250 * engine::kMillisecond << failures_);
  failures_ = std::min(failures_ + 1, kMostDoublings);
}

}  // namespace dsms::runtime
