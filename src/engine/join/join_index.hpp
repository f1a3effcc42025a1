// How a join finds the rows that may match. Rows with the same key share a bucket, whichever side they are on.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "engine/data/archive.hpp"
#include "engine/state/row_table.hpp"

namespace dsms::engine {

struct JoinKey {
  std::array<size_t, 2> columns;  // on each side
  bool nulls_match = false;
};

// The bucket holds candidates for this row of a batch.
struct Lead {
  RowId row;
  RowId bucket;
};

using LeadConsumer = std::function<void(std::span<const Lead>)>;

// For keys that must be equal. With no keys, there is one bucket.
class JoinIndex {
 public:
  JoinIndex(std::vector<JoinKey> keys, const Types& types) : keys_(std::move(keys)), buckets_(types, Sameness::kSql) {}
  virtual ~JoinIndex() = default;

  virtual size_t bucket_limit() const { return buckets_.id_limit(); }
  virtual bool contains(RowId bucket) const { return buckets_.contains(bucket); }

  // Each row's own bucket, which is made if it is new. A row whose NULL key can match nothing gets kNoRow.
  virtual Selection place(size_t side, const Batch& batch);
  // In order of row. `places` is what `place` gave, or empty if the rows are not kept.
  virtual void find_leads(size_t side, const Batch& batch, RowIds places, const LeadConsumer& consumer);
  // Of the rows' keys.
  Vector<uint32_t> hashes(size_t side, const Batch& batch) { return buckets_.hashes(keys_of(side, batch)); }
  // Each row's bucket, or kNoRow. Only the rows whose hash some bucket has are read.
  Selection find(size_t side, const Batch& batch, std::span<const uint32_t> hashes);
  // The rows that have no NULL key which can match nothing.
  Selection able_to_match(size_t side, const Batch& batch) const { return matchable(keys_of(side, batch)); }
  // For a bucket that has no rows left.
  virtual void erase(RowId bucket) { buckets_.erase(bucket); }
  virtual void persist(Archive& archive) { archive(buckets_); }

 protected:
  RowTable& buckets() { return buckets_; }
  Batch keys_of(size_t side, const Batch& batch) const;
  Selection locate(const Batch& keys, bool insert);

 private:
  Selection matchable(const Batch& keys) const;

  std::vector<JoinKey> keys_;
  RowTable buckets_;
};

// For `address <<= network`. An address looks up its network for each prefix length in use. A network finds its
// addresses in an ordered index, which is built only once a network changes while there are addresses.
class PrefixIndex final : public JoinIndex {
 public:
  PrefixIndex(const JoinKey& key, size_t network_side)
      : JoinIndex({key}, {Type{Storage::kInet}}), network_side_(network_side) {}

  Selection place(size_t side, const Batch& batch) override;
  void find_leads(size_t side, const Batch& batch, RowIds places, const LeadConsumer& consumer) override;
  void erase(RowId bucket) override;
  void persist(Archive& archive) override;

 private:
  struct Prefix {
    uint8_t version = 0;
    uint8_t length = 0;

    auto operator<=>(const Prefix&) const = default;
  };
  using Entry = std::tuple<uint8_t, Inet::Bits, uint8_t, RowId>;  // version, address, prefix length, bucket

  static Entry entry(const Inet& key, RowId bucket) { return {key.version, key.bits(), key.prefix_length, bucket}; }
  Vector<Lead> networks_around(const Column& addresses, size_t count);
  void find_addresses_within(const Column& networks, size_t count, const LeadConsumer& consumer);

  size_t network_side_;
  std::map<Prefix, Weight> prefixes_;  // how many networks have each
  std::optional<std::set<Entry, std::less<>, Allocator<Entry>>> ordered_;
};

}  // namespace dsms::engine
