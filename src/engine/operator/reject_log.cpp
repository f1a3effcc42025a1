#include "engine/operator/reject_log.hpp"

#include <algorithm>

namespace dsms::engine {

namespace {
constexpr size_t kMostKeptRows = 100;
}  // namespace

RejectLog::RejectLog(Fields fields) : fields_(std::move(fields)), rows_(types_of(fields_), Sameness::kIdentical) {}

void RejectLog::Entry::add(const Failure& cause, Weight weight) {
  if (count == 0) failure = {0, cause.sqlstate, cause.message};
  count = std::max<Weight>(0, count + weight);
}

void RejectLog::add(const Batch& batch, const Failures& failures) {
  if (failures.empty()) return;
  Vector<const Failure*> causes(batch.size());
  std::for_each(failures.rbegin(), failures.rend(), [&](const Failure& failure) { causes[failure.row] = &failure; });
  for (size_t row = 0; row < batch.size(); ++row) {
    if (causes[row] == nullptr) continue;
    const Weight weight = batch.weight(row);
    const Batch one = batch.slice(row, 1);
    const RowId id = (weight > 0 && rows_.size() < kMostKeptRows ? rows_.find_or_insert(one) : rows_.find(one))[0];
    entries_.resize(rows_.size());
    (id == kNoRow ? others_ : entries_[id]).add(*causes[row], weight);
  }
}

void RejectLog::report(Host& host, Time instant) {
  if (entries_.empty()) return;
  for (RowId id = 0; id < entries_.size(); ++id) {
    const Entry& entry = entries_[id];
    if (entry.count > 0) host.reject(instant, fields_, rows_.gather({&id, 1}), entry.failure, entry.count);
  }
  if (others_.count > 0) host.reject(instant, fields_, rows_.gather({}), others_.failure, others_.count);
  rows_.clear();
  entries_.clear();
  others_ = {};
}

}  // namespace dsms::engine
