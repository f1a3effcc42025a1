#include "engine/join/join_index.hpp"

#include <algorithm>
#include <numeric>

namespace dsms::engine {

namespace {

// Puts `found[i]` at `rows[i]`, and kNoRow elsewhere.
Selection spread(RowIds found, RowIds rows, size_t count) {
  Selection places(count, kNoRow);
  for (size_t i = 0; i < rows.size(); ++i) places[rows[i]] = found[i];
  return places;
}

// Keeps the order of each row's leads.
Vector<Lead> in_order_of_row(const Vector<Lead>& leads, size_t rows) {
  Selection starts(rows + 1);
  for (const Lead lead : leads) ++starts[lead.row + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Vector<Lead> ordered(leads.size());
  for (const Lead lead : leads) ordered[starts[lead.row]++] = lead;
  return ordered;
}

}  // namespace

Batch JoinIndex::keys_of(size_t side, const Batch& batch) const {
  Batch keys(batch.size());
  for (const JoinKey& key : keys_) keys.add(batch.shared_column(key.columns[side]));
  return keys;
}

Selection JoinIndex::matchable(const Batch& keys) const {
  Vector<Bool> excluded(keys.size());
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Bool* nulls = keys.column(i).nulls();
    if (nulls == nullptr || keys_[i].nulls_match) continue;
    std::transform(excluded.begin(), excluded.end(), nulls, excluded.begin(), std::bit_or<>());
  }
  if (std::memchr(excluded.data(), 1, excluded.size()) == nullptr) return row_range(0, keys.size());
  return rows_where(keys.size(), [&](size_t row) { return excluded[row] == 0; });
}

Selection JoinIndex::locate(const Batch& keys, bool insert) {
  if (keys.empty()) return {};
  const auto look_up = [&](const Batch& rows) { return insert ? buckets_.find_or_insert(rows) : buckets_.find(rows); };
  const Selection rows = matchable(keys);
  if (rows.size() == keys.size()) return look_up(keys);
  return spread(look_up(keys.select(rows)), rows, keys.size());
}

Selection JoinIndex::find(size_t side, const Batch& batch, std::span<const uint32_t> hashes) {
  const Selection rows = buckets_.known(hashes);
  return spread(locate(keys_of(side, batch).select(rows), false), rows, batch.size());
}

Selection JoinIndex::place(size_t side, const Batch& batch) { return locate(keys_of(side, batch), true); }

void JoinIndex::find_leads(size_t side, const Batch& batch, RowIds places, const LeadConsumer& consumer) {
  const Selection found = places.empty() ? locate(keys_of(side, batch), false) : Selection();
  if (places.empty()) places = found;
  Vector<Lead> leads(places.size());
  size_t kept = 0;
  for (RowId row = 0; row < places.size(); ++row) {
    leads[kept] = {row, places[row]};
    kept += places[row] != kNoRow ? 1 : 0;
  }
  consumer(std::span(leads).first(kept));
}

Selection PrefixIndex::place(size_t side, const Batch& batch) {
  Batch keys = keys_of(side, batch);
  if (side == network_side_) {
    auto networks = make_column(Storage::kInet, 0);
    networks->append(keys.column(0), batch.size());
    for (size_t row = 0; row < batch.size(); ++row) {
      if (networks->is_null(row)) continue;
      Inet& network = networks->values<Inet>()[row];
      network = network.network(network.prefix_length);
      const Prefix prefix{network.version, network.prefix_length};
      if ((prefixes_[prefix] += batch.weight(row)) == 0) prefixes_.erase(prefix);
    }
    keys = Batch(batch.size());
    keys.add(std::move(networks));
  }
  const size_t known = buckets().size();
  Selection places = locate(keys, true);
  if (ordered_ && buckets().size() > known) {
    const Inet* values = keys.column(0).values<Inet>();
    for (size_t row = 0; row < places.size(); ++row) {
      if (places[row] != kNoRow) ordered_->insert(entry(values[row], places[row]));
    }
  }
  return places;
}

void PrefixIndex::find_leads(size_t side, const Batch& batch, RowIds /*places*/, const LeadConsumer& consumer) {
  const Batch keys = keys_of(side, batch);
  if (side == network_side_) {
    find_addresses_within(keys.column(0), keys.size(), consumer);
  } else {
    consumer(networks_around(keys.column(0), keys.size()));
  }
}

Vector<Lead> PrefixIndex::networks_around(const Column& addresses, size_t count) {
  const Inet* values = addresses.values<Inet>();
  Vector<Lead> leads;
  for (const auto& in_use : prefixes_) {
    const Prefix prefix = in_use.first;
    // A NULL has version 0.
    const Selection rows = rows_where(count, [&](size_t row) {
      return (values[row].version == prefix.version) & (values[row].prefix_length >= prefix.length);
    });
    auto networks = make_column(Storage::kInet, rows.size());
    std::ranges::transform(rows, networks->values<Inet>(),
                           [=](RowId row) { return values[row].network(prefix.length); });
    Batch keys(rows.size());
    keys.add(std::move(networks));
    const Selection found = buckets().find(keys);
    size_t kept = leads.size();
    leads.resize(kept + rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      leads[kept] = {rows[i], found[i]};
      kept += found[i] != kNoRow ? 1 : 0;
    }
    leads.resize(kept);
  }
  return prefixes_.size() > 1 ? in_order_of_row(leads, count) : leads;
}

void PrefixIndex::find_addresses_within(const Column& networks, size_t count, const LeadConsumer& consumer) {
  if (!ordered_) {
    ordered_.emplace();
    const Selection ids = buckets().ids();
    const Batch keys = buckets().gather(ids);
    for (size_t i = 0; i < ids.size(); ++i) ordered_->insert(entry(keys.column(0).values<Inet>()[i], ids[i]));
  }
  Vector<Lead> leads;
  for (RowId row = 0; row < count; ++row) {
    if (networks.is_null(row)) continue;
    const Inet& given = networks.values<Inet>()[row];
    const Inet network = given.network(given.prefix_length);
    const Inet::Bits host_bits = network.prefix_length == 128 ? 0 : ~Inet::Bits{0} >> network.prefix_length;
    const Entry last{network.version, network.bits() | host_bits, UINT8_MAX, kNoRow};
    for (auto found = ordered_->lower_bound(entry(network, 0)); found != ordered_->end() && *found <= last; ++found) {
      const auto [version, bits, length, bucket] = *found;
      if (length >= network.prefix_length) leads.push_back({row, bucket});
    }
    consumer(leads);
    leads.clear();
  }
}

void PrefixIndex::erase(RowId bucket) {
  if (ordered_) ordered_->erase(entry(*buckets().gather({&bucket, 1}).column(0).values<Inet>(), bucket));
  JoinIndex::erase(bucket);
}

void PrefixIndex::persist(Archive& archive) {
  JoinIndex::persist(archive);
  archive(prefixes_);
}

}  // namespace dsms::engine
