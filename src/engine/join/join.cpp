#include "engine/join/join.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

using Alone = JoinSpec::Alone;

// How often, on average, the rows of a log may be found before equal ones are merged.
constexpr int64_t kFindsPerRow = 8;
// A side with fewer rows stays in the cache.
constexpr size_t kCachedRows = 8192;

// `own` has the columns of this side.
Batch side_by_side(size_t side, const Batch& own, const Batch& other) {
  Batch both(own.size());
  both.add(side == 0 ? own : other);
  both.add(side == 0 ? other : own);
  return both;
}

// Many pairs have the same partner, whose text is then copied only once, and for each pair only if that is read.
Batch gather_once(const RowTable& rows, RowIds ids) {
  constexpr size_t kRemembered = 512;
  std::array<RowId, kRemembered> recent{};  // places in `distinct`
  Selection distinct;
  Selection places(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    RowId& place = recent[ids[i] % kRemembered];
    if (distinct.empty() || distinct[place] != ids[i]) {
      place = static_cast<RowId>(distinct.size());
      distinct.push_back(ids[i]);
    }
    places[i] = place;
  }
  return distinct.size() == ids.size() ? rows.gather(ids) : rows.gather(distinct).select(std::move(places));
}

std::unique_ptr<JoinIndex> make_index(const JoinSpec& spec) {
  if (spec.network_side) return std::make_unique<PrefixIndex>(spec.keys[0], *spec.network_side);
  Types types;
  for (const JoinKey& key : spec.keys) types.push_back(spec.fields[0][key.columns[0]].type);
  if (!spec.ranges[0].low && !spec.ranges[0].high) return std::make_unique<JoinIndex>(spec.keys, types);
  const auto side = [&](size_t number) {
    return RangeIndex::Side{spec.ranges[number], spec.fields[number], number != spec.stream_side};
  };
  return std::make_unique<RangeIndex>(spec.keys, types, std::array{side(0), side(1)});
}

// A row of a log may leave without being looked up, so nothing may have to be remembered for it until then.
bool can_start_as_log(const JoinSpec& spec, size_t side) {
  const auto needs_memory = [](const ExprPtr& end) { return end && !is_repeatable(end); };
  return spec.in_order[side] && !spec.stream_side && side != spec.network_side &&
         !needs_memory(spec.ranges[side].low) && !needs_memory(spec.ranges[side].high);
}

ExprPtr equal_keys(const JoinSpec& spec) {
  std::vector<ExprPtr> terms;
  terms.reserve(spec.keys.size());
  for (const JoinKey& key : spec.keys) {
    terms.push_back(
        make_expr(key.nulls_match ? Op::kNotDistinct : Op::kEqual,
                  {column_expr(spec.fields[0][key.columns[0]]), column_expr(spec.fields[1][key.columns[1]])}));
  }
  return conjunction(std::move(terms));
}

}  // namespace

Batch Join::Side::gather(RowIds ids) const {
  if (!log) return rows.store().layout().is_plain() ? rows.gather(ids) : gather_once(rows, ids);
  if (std::ranges::find(ids, kNoRow) == ids.end()) return log->gather(ids);
  Selection present;
  Selection places(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == kNoRow) continue;
    present.push_back(ids[i]);
    places[i] = static_cast<RowId>(present.size());
  }
  BatchBuilder padded;
  padded.append(rows.gather({&kNoRow, 1}));
  if (!present.empty()) padded.append(log->gather(present));
  return padded.finish().select(std::move(places));
}

void Join::Side::prefetch(std::span<const Lead> leads) const {
  if (rows.size() < kCachedRows) return;
  for (const Lead lead : leads) __builtin_prefetch(&buckets[lead.bucket]);
  for (const Lead lead : leads) {
    const RowId first = buckets[lead.bucket].first;
    if (first == kNoRow) continue;
    links.prefetch(first);
    __builtin_prefetch(&weights[first]);
    __builtin_prefetch(rows.store().row(first));
  }
  // GCC drops the calls of a function that does nothing but prefetch.
  asm volatile("");
}

void Join::Side::persist(Archive& archive) {
  if (archive.exchange(log != nullptr)) {
    archive(*log, credit);
  } else {
    log = nullptr;
  }
  archive(rows, tallies);
  archive.stamped(stamp, rows.store().is_large(), [&] { archive(weights, links, buckets); });
}

RowId Join::Side::appearance(const Tally& tally) const {
  if (alone == Alone::kCounted) return kHidden;
  if (tally.matches == 0) return alone == Alone::kMatched ? kHidden : kNoRow;
  if (alone == Alone::kUnmatched) return kHidden;
  return alone == Alone::kWithOnly && tally.matches == 1 ? static_cast<RowId>(tally.partners) : kFlagged;
}

Join::Join(Context& context, const JoinSpec& spec)
    : Operator(context, concatenated(spec.fields[0], spec.fields[1])),
      sides_{Side(spec.fields[0], spec.alone[0]), Side(spec.fields[1], spec.alone[1])},
      emits_pairs_(spec.emits_pairs),
      second_is_set_(!spec.emits_pairs && spec.alone[0] != Alone::kWithOnly),
      stream_side_(spec.stream_side),
      index_(make_index(spec)) {
  const Fields both = concatenated(spec.fields[0], spec.fields[1]);
  if (spec.residual) residual_.emplace(spec.residual, both, spec.retracts);
  if (!spec.network_side && !spec.ranges[0].low && !spec.ranges[0].high)
    equal_keys_.emplace(equal_keys(spec), both, false);
  for (size_t side = 0; side < (emits_pairs_ ? 2 : 1); ++side) {
    if (can_start_as_log(spec, side)) sides_[side].log = std::make_unique<RowLog>();
  }
}

void Join::push(size_t port, const Batch& batch) {
  if (port == stream_side_) {
    stream_rows_.hold(batch);
  } else if (const Weight* weights = batch.weights();
             weights != nullptr && port == 1 && second_is_set_ && !stream_side_) {
    const Batch going = batch.select(rows_where(batch.size(), [&](size_t row) { return weights[row] < 0; }));
    if (!going.empty()) leaving_.share(going);
    change(port, batch.select(rows_where(batch.size(), [&](size_t row) { return weights[row] > 0; })));
  } else {
    change(port, batch);
  }
}

void Join::change(size_t side, const Batch& batch) {
  if (batch.empty()) return;
  const Side& other = sides_[1 - side];
  if (other.log && other.log->size() > 0 && (!equal_keys_ || other.can_be_alone() || other.credit < 0))
    leave_log(1 - side);
  if (sides_[side].log) return change_log(side, batch);
  Probe probe{side, batch, index_->place(side, batch)};
  store(probe);
  match(probe);
  tidy(probe);
}

void Join::change_log(size_t side, const Batch& batch) {
  Side& own = sides_[side];
  if (batch.weights() != nullptr) {
    const Selection marked = own.log->drop_oldest(batch.size());
    if (!marked.empty()) look_up(side, marked.size() == batch.size() ? batch : batch.select(marked));
    return;
  }
  Probe probe{side, batch};
  probe.marks.resize(batch.size());
  if (own.log->is_chained()) {
    probe.hashes = index_->hashes(side, batch);
    if (sides_[1 - side].rows.size() > 0) probe.places = index_->find(side, batch, probe.hashes);
  }
  match(probe);
  own.log->append(batch, probe.hashes, probe.marks);
  own.credit = std::min(own.credit + kFindsPerRow * std::ssize(batch), kFindsPerRow * std::ssize(*own.log));
}

// Matches rows without keeping them.
void Join::look_up(size_t side, const Batch& batch) {
  Probe probe{side, batch};
  match(probe);
}

// The rows come once more, in the usual form, and their copies in the log go. The output's net change is none.
void Join::leave_log(size_t side) {
  // A side that counts its matches goes first, while all the rows that it matches can still be found.
  const Side& other = sides_[1 - side];
  if (other.log && other.log->size() > 0 && other.can_be_alone()) leave_log(1 - side);
  const std::unique_ptr<RowLog> log = std::move(sides_[side].log);
  while (log && log->size() > 0) {
    const Batch rows = log->take_oldest();
    change(side, rows);
    look_up(side, rows.negated());
  }
}

void Join::flush() {
  leaving_.drain([this](const Batch& batch) { change(1, batch); });
  if (stream_side_) stream_rows_.drain([&, side = *stream_side_](const Batch& batch) { look_up(side, batch); });
}

void Join::store(Probe& probe) {
  Side& side = sides_[probe.side];
  side.stamp = 0;
  for (Side& each : sides_) {
    if (each.buckets.size() != index_->bucket_limit()) each.stamp = 0;
    each.buckets.resize(index_->bucket_limit());
  }
  const Selection kept = rows_where(probe.batch.size(), [&](size_t row) { return probe.places[row] != kNoRow; });
  const Selection ids =
      side.rows.find_or_insert(kept.size() == probe.batch.size() ? probe.batch : probe.batch.select(kept));
  side.weights.resize(side.rows.id_limit());
  if (side.can_be_alone()) side.tallies.resize(side.rows.id_limit());
  side.links.grow(side.rows.id_limit());
  probe.ids.assign(probe.batch.size(), kNoRow);

  // Of a set, only the first and last copies of a row are news.
  const bool is_set = second_is_set_ && probe.side == 1;
  Vector<Weight> news(is_set ? probe.batch.size() : 0);
  const Weight* weights = probe.batch.weights();
  for (size_t i = 0; i < kept.size(); ++i) {
    const RowId row = kept[i];
    probe.ids[row] = ids[i];
    Weight& weight = side.weights[ids[i]];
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
  Side& other = sides_[1 - probe.side];
  const bool can_be_alone = sides_[probe.side].can_be_alone();
  // Whether a row has a match is then settled by its first candidate.
  const bool one_is_enough = second_is_set_ && probe.side == 0 && !residual_ && stream_side_;
  const Weight* weights = probe.batch.weights();
  if (can_be_alone) probe.tallies.resize(probe.batch.size());

  const auto add_pair = [&](RowId row, RowId partner) {
    probe.rows.push_back(row);
    probe.partners.push_back(partner);
    if (probe.rows.size() >= tuning.batch_rows) settle_pairs(probe);
  };
  RowId unfinished = 0;
  const auto finish_rows = [&](size_t end) {
    while (can_be_alone && unfinished < end) add_pair(unfinished++, kNoRow);
  };
  const auto follow = [&](std::span<const Lead> leads) {
    other.prefetch(leads);
    for (const auto [row, bucket] : leads) {
      finish_rows(row);
      if (weights != nullptr && weights[row] == 0) continue;
      for (RowId partner = other.buckets[bucket].first; partner != kNoRow; partner = other.links.next(partner)) {
        add_pair(row, partner);
        if (one_is_enough) break;
      }
    }
  };
  if (other.log && other.log->size() > 0) {
    other.log->chain([&](const Batch& rows) { return index_->hashes(1 - probe.side, rows); });
    if (probe.hashes.empty()) probe.hashes = index_->hashes(probe.side, probe.batch);
    other.log->prefetch(probe.hashes);
    for (const RowId row : index_->able_to_match(probe.side, probe.batch)) {
      finish_rows(row);
      if (weights != nullptr && weights[row] == 0) continue;
      other.credit -=
          static_cast<int64_t>(other.log->find(probe.hashes[row], [&](RowId place) { add_pair(row, place); }));
    }
  }
  if (other.rows.size() > 0) index_->find_leads(probe.side, probe.batch, probe.places, follow);
  finish_rows(probe.batch.size());
  if (!probe.rows.empty()) settle_pairs(probe);
}

void Join::drop_failing_pairs(Probe& probe, Evaluator& test) {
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
  Batch candidates = side_by_side(probe.side, probe.batch.select(std::move(rows)), other.gather(partners));
  candidates.set_weights(weights);
  Failures failures;
  const ColumnPtr verdicts = test.evaluate(candidates, failures);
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
  const Side& other = sides_[1 - probe.side];
  return other.log || (second_is_set_ && probe.side == 0) ? 1 : other.weights[partner];
}

void Join::settle_pairs(Probe& probe) {
  context().host.poll();
  for (size_t pair = 0; !probe.marks.empty() && pair < probe.rows.size(); ++pair) probe.marks[probe.rows[pair]] = 1;
  if (equal_keys_ && sides_[1 - probe.side].log) drop_failing_pairs(probe, *equal_keys_);
  if (residual_) drop_failing_pairs(probe, *residual_);
  const Side& own = sides_[probe.side];
  if (sides_[1 - probe.side].can_be_alone()) count_partners_matches(probe);

  const Weight* row_weights = probe.batch.weights();
  Selection rows(probe.rows.size());
  Changes partners{Selection(rows.size()), Vector<Weight>(rows.size())};
  size_t count = 0;
  for (size_t pair = 0; pair < probe.rows.size(); ++pair) {
    const RowId row = probe.rows[pair];
    RowId partner = probe.partners[pair];
    Weight copies = 1;
    if (partner == kNoRow) {
      partner = own.appearance(probe.tallies[row]);
    } else {
      copies = partner_weight(probe, partner);
      if (own.can_be_alone()) probe.tallies[row].add(partner, copies);
      if (!emits_pairs_) continue;
    }
    if (partner == kHidden) continue;
    rows[count] = row;
    partners.ids[count] = partner;
    partners.weights[count++] = row_weights == nullptr ? copies : copies * row_weights[row];
  }
  probe.rows.clear();
  probe.partners.clear();
  rows.resize(count);
  partners.ids.resize(count);
  partners.weights.resize(count);
  if (count > 0) emit_beside(probe.side, probe.batch.select(std::move(rows)), std::move(partners));
}

// Emits anew the partners whose appearance the pairs change.
void Join::count_partners_matches(const Probe& probe) {
  Side& other = sides_[1 - probe.side];
  Selection changed;
  Changes appearances;
  for (size_t pair = 0; pair < probe.rows.size(); ++pair) {
    const RowId partner = probe.partners[pair];
    if (partner == kNoRow) continue;
    Tally& tally = other.tallies[partner];
    const RowId before = other.appearance(tally);
    tally.add(probe.ids.empty() ? 0 : probe.ids[probe.rows[pair]], probe.batch.weight(probe.rows[pair]));
    const RowId after = other.appearance(tally);
    if (before == after) continue;
    if (before != kHidden) appearances.add(before, -other.weights[partner]);
    if (after != kHidden) appearances.add(after, other.weights[partner]);
    changed.resize(appearances.ids.size(), partner);
  }
  if (!changed.empty()) emit_beside(1 - probe.side, other.rows.gather(changed), std::move(appearances));
}

// Emits rows of this side, each with its partner or its appearance.
void Join::emit_beside(size_t side, const Batch& rows, Changes partners) {
  const Alone alone = sides_[side].alone;
  std::shared_ptr<Column> flags;
  if (alone == Alone::kMarked || alone == Alone::kWithOnly) {
    flags = make_column(Storage::kBool, rows.size());
    std::ranges::transform(partners.ids, flags->values<Bool>(), [](RowId id) { return id == kFlagged; });
    std::ranges::replace(partners.ids, kFlagged, kNoRow);
  }
  Batch output =
      partners.weighted(second_is_set_ ? rows : side_by_side(side, rows, sides_[1 - side].gather(partners.ids)));
  if (flags) output.add(std::move(flags));
  if (stream_side_) {
    expand(output, emitter());
  } else {
    emit(output);
  }
}

// Records the rows' matches, and forgets the rows and buckets that are gone.
void Join::tidy(const Probe& probe) {
  Side& side = sides_[probe.side];
  for (size_t row = 0; row < probe.ids.size(); ++row) {
    const RowId id = probe.ids[row];
    if (id == kNoRow) continue;
    if (side.can_be_alone() && probe.batch.weight(row) != 0) side.tallies[id] = probe.tallies[row];
    if (side.weights[id] != 0 || !side.rows.contains(id)) continue;
    side.rows.erase(id);
    const RowId bucket = probe.places[row];
    if (sides_[0].buckets[bucket].empty() && sides_[1].buckets[bucket].empty() && index_->contains(bucket)) {
      index_->erase(bucket);
    }
  }
}

void Join::scan(size_t side, const BatchConsumer& consumer) {
  const Side& own = sides_[side];
  while (own.log && own.log->size() > 0) consumer(own.log->take_oldest());
  in_batches(own.rows.ids(), [&](RowIds ids) {
    Changes present;
    for (const RowId id : ids) present.add(id, own.weights[id]);
    consumer(present.weighted(own.rows.gather(present.ids)));
  });
}

void Join::clear() {
  index_ = nullptr;
  for (Side& side : sides_) {
    Side empty({}, Alone::kNone);
    std::destroy_at(&side);
    std::construct_at(&side, std::move(empty));
  }
}

void Join::persist(Archive& archive) {
  archive(sides_[0], sides_[1], *index_, stream_rows_, leaving_);
  if (residual_) archive(*residual_);
}

}  // namespace dsms::engine
