#include "engine/operator/join.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

using Alone = JoinSpec::Alone;

// `own` has the columns of this side.
Batch side_by_side(size_t side, const Batch& own, const Batch& other) {
  Batch both(own.size());
  both.add(side == 0 ? own : other);
  both.add(side == 0 ? other : own);
  return both;
}

std::unique_ptr<JoinIndex> make_index(const JoinSpec& spec) {
  if (spec.network_side) return std::make_unique<PrefixIndex>(spec.keys[0], *spec.network_side);
  Types types;
  for (const JoinKey& key : spec.keys) types.push_back(spec.fields[0][key.columns[0]].type);
  return std::make_unique<JoinIndex>(spec.keys, types);
}

}  // namespace

Join::Side::Side(const Fields& fields, Alone alone)
    : types(types_of(fields)), alone(alone), rows(types, Sameness::kIdentical) {}

Batch Join::Side::nulls(size_t count) const {
  Batch batch(count);
  for (const Type& type : types) batch.add(null_column(type.storage, count));
  return batch;
}

Batch Join::Side::gather(RowIds ids) const {
  if (std::ranges::find(ids, kNoRow) == ids.end()) return rows.gather(ids);
  Selection present;
  Selection places(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == kNoRow) continue;
    present.push_back(ids[i]);
    places[i] = static_cast<RowId>(present.size());
  }
  BatchBuilder padded;
  padded.append(nulls(1));
  padded.append(rows.gather(present));
  return padded.finish().select(std::move(places));
}

Join::Join(Context& context, const JoinSpec& spec)
    : Operator(context, concatenated(spec.fields[0], spec.fields[1])),
      sides_{Side(spec.fields[0], spec.alone[0]), Side(spec.fields[1], spec.alone[1])},
      emits_pairs_(spec.emits_pairs),
      stream_side_(spec.stream_side),
      index_(make_index(spec)) {
  if (spec.residual) residual_.emplace(spec.residual, concatenated(spec.fields[0], spec.fields[1]), spec.retracts);
}

void Join::push(size_t port, const Batch& batch) {
  if (port == stream_side_) {
    stream_rows_.hold(batch);
    return;
  }
  Probe probe{port, batch, index_->place(port, batch), {}, {}, {}, {}};
  store(probe);
  match(probe);
  tidy(probe);
}

void Join::flush() {
  if (!stream_side_) return;
  stream_rows_.drain([&, side = *stream_side_](const Batch& batch) {
    Probe probe{side, batch, {}, {}, {}, {}, {}};
    match(probe);
  });
}

void Join::store(Probe& probe) {
  Side& side = sides_[probe.side];
  for (Side& each : sides_) each.buckets.resize(index_->bucket_limit());
  const Selection kept = rows_where(probe.batch.size(), [&](size_t row) { return probe.places[row] != kNoRow; });
  const Selection ids =
      side.rows.find_or_insert(kept.size() == probe.batch.size() ? probe.batch : probe.batch.select(kept));
  side.entries.resize(side.rows.id_limit());
  side.links.grow(side.rows.id_limit());
  probe.ids.assign(probe.batch.size(), kNoRow);

  // To a semi-join or anti-join, only the first and last copies of a row on the second side are news.
  const bool is_set = !emits_pairs_ && probe.side == 1;
  Vector<Weight> news(is_set ? probe.batch.size() : 0);
  const Weight* weights = probe.batch.weights();
  for (size_t i = 0; i < kept.size(); ++i) {
    const RowId row = kept[i];
    probe.ids[row] = ids[i];
    Weight& weight = side.entries[ids[i]].weight;
    const bool was_present = weight != 0;
    weight += weights == nullptr ? 1 : weights[row];
    if (was_present == (weight != 0)) continue;
    if (was_present) {
      side.links.remove(side.buckets[probe.places[row]], ids[i]);
    } else {
      side.links.append(side.buckets[probe.places[row]], ids[i]);
    }
    if (is_set) news[row] = was_present ? -1 : 1;
  }
  if (is_set) probe.batch.set_weights(news);
}

void Join::match(Probe& probe) {
  const Side& other = sides_[1 - probe.side];
  const bool can_be_alone = sides_[probe.side].alone != Alone::kNone;
  // Whether a row has a match is then settled by its first candidate.
  const bool one_is_enough = !emits_pairs_ && probe.side == 0 && !residual_ && stream_side_;
  const Vector<Lead> leads =
      other.rows.size() == 0 ? Vector<Lead>() : index_->leads(probe.side, probe.batch, probe.places);
  const Weight* weights = probe.batch.weights();
  if (can_be_alone) probe.matches.resize(probe.batch.size());

  const auto add_pair = [&](RowId row, RowId partner) {
    probe.rows.push_back(row);
    probe.partners.push_back(partner);
    if (probe.rows.size() >= tuning.batch_rows) settle_pairs(probe);
  };
  auto lead = leads.begin();
  for (RowId row = 0; row < probe.batch.size(); ++row) {
    for (; lead != leads.end() && lead->row == row; ++lead) {
      if (weights != nullptr && weights[row] == 0) continue;
      for (RowId partner = other.buckets[lead->bucket].first; partner != kNoRow; partner = other.links.next(partner)) {
        add_pair(row, partner);
        if (one_is_enough) break;
      }
    }
    if (can_be_alone) add_pair(row, kNoRow);
  }
  if (!probe.rows.empty()) settle_pairs(probe);
}

void Join::drop_failing_pairs(Probe& probe) {
  const Side& other = sides_[1 - probe.side];
  const Selection pairs = rows_where(probe.rows.size(), [&](size_t pair) { return probe.partners[pair] != kNoRow; });
  if (pairs.empty()) return;
  Selection rows(pairs.size());
  Selection partners(pairs.size());
  Vector<Weight> weights(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    rows[i] = probe.rows[pairs[i]];
    partners[i] = probe.partners[pairs[i]];
    weights[i] = probe.batch.weight(rows[i]) * partner_weight(probe, partners[i]);
  }
  Batch candidates = side_by_side(probe.side, probe.batch.select(std::move(rows)), other.rows.gather(partners));
  candidates.set_weights(weights);
  Failures failures;
  const ColumnPtr verdicts = residual_->evaluate(candidates, failures);
  reject(candidates, failures);

  const Bool* verdict = verdicts->values<Bool>();
  size_t kept = 0;
  for (size_t pair = 0; pair < probe.rows.size(); ++pair) {
    if (probe.partners[pair] != kNoRow && *verdict++ == 0) continue;
    probe.rows[kept] = probe.rows[pair];
    probe.partners[kept++] = probe.partners[pair];
  }
  probe.rows.resize(kept);
  probe.partners.resize(kept);
}

Weight Join::partner_weight(const Probe& probe, RowId partner) const {
  return !emits_pairs_ && probe.side == 0 ? 1 : sides_[1 - probe.side].entries[partner].weight;
}

void Join::settle_pairs(Probe& probe) {
  context().host.poll();
  if (residual_) drop_failing_pairs(probe);
  const Side& own = sides_[probe.side];
  const Side& other = sides_[1 - probe.side];
  if (other.alone != Alone::kNone) count_partners_matches(probe);

  const Weight* row_weights = probe.batch.weights();
  Vector<Weight> weights;
  weights.reserve(probe.rows.size());
  for (size_t pair = 0; pair < probe.rows.size(); ++pair) {
    const RowId row = probe.rows[pair];
    const RowId partner = probe.partners[pair];
    const Weight copies = partner == kNoRow ? 1 : partner_weight(probe, partner);
    if (partner != kNoRow && own.alone != Alone::kNone) probe.matches[row] += copies;
    if (partner == kNoRow ? !own.shows(probe.matches[row]) : !emits_pairs_) continue;
    probe.rows[weights.size()] = row;
    probe.partners[weights.size()] = partner;
    weights.push_back(row_weights == nullptr ? copies : copies * row_weights[row]);
  }
  if (!weights.empty()) {
    const Batch rows = probe.batch.select({probe.rows.begin(), probe.rows.begin() + std::ssize(weights)});
    emit_weighted(
        emits_pairs_ ? side_by_side(probe.side, rows, other.gather({probe.partners.data(), weights.size()})) : rows,
        weights);
  }
  probe.rows.clear();
  probe.partners.clear();
}

// Emits or retracts the partners that the pairs give their first match, or rob of their last.
void Join::count_partners_matches(const Probe& probe) {
  Side& other = sides_[1 - probe.side];
  Selection changed;
  Vector<Weight> weights;
  for (size_t pair = 0; pair < probe.rows.size(); ++pair) {
    if (probe.partners[pair] == kNoRow) continue;
    Entry& entry = other.entries[probe.partners[pair]];
    const bool was_shown = other.shows(entry.matches);
    entry.matches += probe.batch.weight(probe.rows[pair]);
    if (was_shown == other.shows(entry.matches)) continue;
    changed.push_back(probe.partners[pair]);
    weights.push_back(was_shown ? -entry.weight : entry.weight);
  }
  if (changed.empty()) return;
  const Batch rows = other.rows.gather(changed);
  emit_weighted(emits_pairs_ ? side_by_side(probe.side, sides_[probe.side].nulls(rows.size()), rows) : rows, weights);
}

void Join::emit_weighted(Batch rows, const Vector<Weight>& weights) {
  rows.set_weights(weights);
  if (stream_side_) {
    expand(rows, emitter());
  } else {
    emit(rows);
  }
}

// Records the rows' matches, and forgets the rows and buckets that are gone.
void Join::tidy(const Probe& probe) {
  Side& side = sides_[probe.side];
  for (size_t row = 0; row < probe.ids.size(); ++row) {
    const RowId id = probe.ids[row];
    if (id == kNoRow) continue;
    if (!probe.matches.empty()) side.entries[id].matches = probe.matches[row];
    if (side.entries[id].weight != 0 || !side.rows.contains(id)) continue;
    side.rows.erase(id);
    const RowId bucket = probe.places[row];
    if (sides_[0].buckets[bucket].empty() && sides_[1].buckets[bucket].empty() && index_->contains(bucket)) {
      index_->erase(bucket);
    }
  }
}

void Join::persist(Archive& archive) {
  archive(sides_[0], sides_[1], *index_, stream_rows_);
  if (residual_) archive(*residual_);
}

}  // namespace dsms::engine
