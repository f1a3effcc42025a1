#include "engine/operator/set_operation.hpp"

#include <algorithm>

namespace dsms::engine {

Weight SetOperation::weight_of(Counts counts) const {
  if (!all_) counts = {std::min<Weight>(counts[0], 1), std::min<Weight>(counts[1], 1)};
  return intersects_ ? std::min(counts[0], counts[1]) : std::max<Weight>(0, counts[0] - counts[1]);
}

void SetOperation::push(size_t port, const Batch& batch) {
  const Selection ids = rows_.find_or_insert(batch);
  counts_.resize(rows_.id_limit());
  Changes changes;
  for (size_t row = 0; row < ids.size(); ++row) {
    Counts& counts = counts_[ids[row]];
    const Weight before = weight_of(counts);
    counts[port] += batch.weight(row);
    changes.add(ids[row], weight_of(counts) - before);
  }
  emit(changes.weighted(rows_.gather(changes.ids)));
  for (const RowId id : ids) {
    if (counts_[id] == Counts{} && rows_.contains(id)) rows_.erase(id);
  }
}

}  // namespace dsms::engine
