#include "engine/share/commons.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <typeinfo>

#include "engine/share/same_rows.hpp"

namespace dsms::engine {

namespace {

using CommonsClock = std::chrono::steady_clock;

// A member that is further behind than either of these works alone.
constexpr size_t kMostWaitingBytes = size_t{64} << 20;
constexpr auto kLongestWait = std::chrono::seconds(5);
constexpr size_t kBytesPerWaitingBatch = 512;
// Of the batches whose samples agree.
constexpr size_t kMostComparedBatches = 32;

}  // namespace

// The operators that do one kind of work.
struct Share::Guild {
  std::string key;
  FunctionPtr function;
  size_t members = 0;
  size_t most_members = 0;
  std::set<std::pair<uint64_t, uint64_t>> waiting;  // the hashes and serials of batches that some have yet to meet
};

// All that the queries of this process share.
class Commons {
 public:
  using Guild = Share::Guild;

  static Commons& get() {
    // Never destroyed, since at exit it could outlive the host whose functions it holds.
    static Commons& commons = *new Commons;
    return commons;
  }

  Guild& join(const std::string& key, const FunctionPtr& function) {
    const auto [first, last] = guilds_.equal_range(key);
    auto found = std::find_if(first, last, [&](const auto& entry) {
      const FunctionPtr& other = entry.second.function;
      return !function || function->same(*other);
    });
    if (found == last) found = guilds_.emplace(key, Guild{key, function, 0, 0, {}});
    Guild& guild = found->second;
    guild.most_members = std::max(guild.most_members, ++guild.members);
    return guild;
  }

  void leave(Guild& guild) {
    if (--guild.members > 0) return;
    while (!guild.waiting.empty()) forget(guild.waiting.begin()->second);
    auto entry = guilds_.lower_bound(guild.key);
    while (&entry->second != &guild) ++entry;
    guilds_.erase(entry);
  }

  CommonBatchPtr take(const Guild& guild, uint64_t hash, const Batch& rows) {
    auto candidate = guild.waiting.lower_bound({hash, 0});
    for (size_t tries = 0; tries < kMostComparedBatches; ++tries, ++candidate) {
      if (candidate == guild.waiting.end() || candidate->first != hash) break;
      Waiting& waiting = waiting_.at(candidate->second);
      if (!have_same_rows(waiting.batch->rows, rows)) continue;
      CommonBatchPtr batch = waiting.batch;
      if (--waiting.takers == 0) forget(batch->serial);
      return batch;
    }
    return nullptr;
  }

  void offer(Guild& guild, uint64_t hash, const CommonBatchPtr& batch) {
    forget_stale();
    waiting_.emplace(batch->serial, Waiting{batch, &guild, hash, guild.members - 1, CommonsClock::now()});
    guild.waiting.emplace(hash, batch->serial);
    add_bytes(*batch, batch->rows.bytes() + kBytesPerWaitingBatch);
  }

  void add_bytes(CommonBatch& batch, size_t bytes) {
    if (!waiting_.contains(batch.serial)) return;
    batch.bytes += bytes;
    bytes_ += bytes;
  }

  void forget_stale() {
    const auto oldest = CommonsClock::now() - kLongestWait;
    while (!waiting_.empty() && (bytes_ > kMostWaitingBytes || waiting_.begin()->second.since < oldest))
      forget(waiting_.begin()->first);
  }

  uint64_t next_serial() { return ++serial_; }
  const MemoryAccount& account() const { return account_; }

 private:
  struct Waiting {
    CommonBatchPtr batch;
    Guild* guild;
    uint64_t hash;
    size_t takers;
    CommonsClock::time_point since;
  };

  void forget(uint64_t serial) {
    const auto entry = waiting_.extract(serial);
    bytes_ -= entry.mapped().batch->bytes;
    entry.mapped().guild->waiting.erase({entry.mapped().hash, serial});
  }

  MemoryAccount account_;
  std::multimap<std::string, Guild> guilds_;
  std::map<uint64_t, Waiting> waiting_;  // by serial, so the oldest is first
  size_t bytes_ = 0;
  uint64_t serial_ = 0;
};

std::vector<SharedWork> Sharer::report(bool is_ending) const {
  std::vector<SharedWork> all;
  const Share* first = nullptr;
  for (const Share* share : shares_) {
    SharedWork work = share->tally_;
    work.members = is_ending ? share->guild_->most_members : share->guild_->members;
    if (work.members == 1 || has_withdrawn_) continue;
    work.continues = std::exchange(first, share->first_) == share->first_;
    all.push_back(std::move(work));
  }
  return all;
}

Share::Share(Sharer& sharer, SharedWork::Kind kind, std::string name, const std::string& signature,
             const FunctionPtr& function)
    : sharer_(sharer), tally_{kind, std::move(name)} {
  std::string key = sharer.scope_ + '\0' + std::to_string(static_cast<int>(kind)) + '\0' + signature;
  if (const Function* called = function.get()) key += '\0' + called->traits().text + '\0' + typeid(*called).name();
  guild_ = &Commons::get().join(key, function);
  tally_.operator_number = sharer.operators_;
  sharer.shares_.push_back(this);
}

Share::~Share() {
  std::erase(sharer_.shares_, this);
  Commons::get().leave(*guild_);
}

bool Share::has_company() const { return (guild_->members > 1 || !guild_->waiting.empty()) && !sharer_.has_withdrawn_; }

CommonBatchPtr Share::meet(const Batch& rows, Time hint) {
  if (sharer_.has_withdrawn_) return private_batch(common_copy(rows));
  const uint64_t hash = sample_hash(rows) + static_cast<uint64_t>(hint);
  if (CommonBatchPtr known = Commons::get().take(*guild_, hash, rows)) return known;
  CommonBatchPtr batch = private_batch(common_copy(rows));
  if (guild_->members > 1) Commons::get().offer(*guild_, hash, batch);
  return batch;
}

void Share::add_bytes(CommonBatch& batch, size_t bytes) { Commons::get().add_bytes(batch, bytes); }

void Share::count(size_t rows, bool were_reused) {
  tally_.rows += rows;
  tally_.reused_rows += were_reused ? rows : 0;
}

const MemoryAccount& common_account() { return Commons::get().account(); }

Batch common_copy(const Batch& rows) {
  const MemoryAccount::Charge charge(common_account());
  BatchBuilder copy;
  copy.append(rows);
  return copy.finish();
}

CommonBatchPtr private_batch(Batch rows) {
  return std::make_shared<CommonBatch>(CommonBatch{Commons::get().next_serial(), std::move(rows), nullptr, 0});
}

void forget_stale_batches() { Commons::get().forget_stale(); }

}  // namespace dsms::engine
