#include "runtime/queries/coverage.hpp"

#include <algorithm>

namespace dsms::runtime {

void Coverage::restart() {
  start_ = engine::kBeginning;
  end_ = engine::kNever;
}

bool Coverage::is_whole(engine::Time from, engine::Time to) {
  if (from == engine::kBeginning) from = start_;
  if (from < start_ || to > end_) return false;
  if (!gaps_ || from < gaps_from_) gaps_ = losses_after(relations_, gaps_from_ = from);
  return std::ranges::none_of(*gaps_, [&](const Gap& gap) { return gap.from < to && gap.to > from; });
}

}  // namespace dsms::runtime
