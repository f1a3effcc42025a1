// Work that several queries would each do on the same rows is done by the first to get there, and the others take its
// result. Results are found by the values of the rows, and may be forgotten at any time. So a query's output cannot
// depend on another query: one that is paused, is behind or has had other rows finds nothing, and does the work itself.
#pragma once

#include "engine/data/time.hpp"
#include "engine/expression/expr.hpp"
#include "engine/share/shared_work.hpp"

namespace dsms::engine {

class Share;

// One query's part in the sharing. It must outlive the query's operators.
class Sharer {
 public:
  // Only queries with the same scope share anything.
  explicit Sharer(std::string scope) : scope_(std::move(scope)) {}

  size_t memory_limit() const { return memory_limit_; }
  void set_memory_limit(size_t bytes) { memory_limit_ = bytes; }
  // The scope no longer describes the query, which from now on works alone.
  void withdraw() { has_withdrawn_ = true; }

  // The shares that are made from now on are the next operator's.
  void begin_operator() { ++operators_; }
  // At a query's end, it counts those that have ended before it too.
  std::vector<SharedWork> report(bool is_ending) const;

 private:
  friend class Share;

  std::string scope_;
  size_t memory_limit_ = std::numeric_limits<size_t>::max();
  bool has_withdrawn_ = false;
  int operators_ = 0;
  std::vector<const Share*> shares_;
};

// A batch that some query has met lately, and what was made of it. None of it is charged to a query.
struct CommonBatch {
  uint64_t serial = 0;  // no other has it
  Batch rows;
  std::shared_ptr<void> result;  // of a type that the operators agree on
  size_t bytes = 0;
};
using CommonBatchPtr = std::shared_ptr<CommonBatch>;

// One operator's membership among those that do the same work.
class Share {
 public:
  // `signature` must tell all that the result depends on besides the rows and `function`. It should also tell where
  // the rows come from, since members that never have the same rows only waste time.
  Share(Sharer& sharer, SharedWork::Kind kind, std::string name, const std::string& signature,
        const FunctionPtr& function = nullptr);
  Share(Share&&) = delete;
  ~Share();

  const Sharer& sharer() const { return sharer_; }
  // Whether there is anyone to share with.
  bool has_company() const;

  // The batch with just these values, which is made if no member has had it lately. `hint` makes the search quicker.
  CommonBatchPtr meet(const Batch& rows, Time hint);
  // Its result holds this much more.
  static void add_bytes(CommonBatch& batch, size_t bytes);
  // For explain.
  void count(size_t rows, bool were_reused);
  void follow(const Share& first) { first_ = &first; }

 private:
  friend class Sharer;
  friend class Commons;
  struct Guild;

  Sharer& sharer_;
  Guild* guild_ = nullptr;
  const Share* first_ = this;  // of its operator
  SharedWork tally_;
};

// For what is shared. It has no limit, so it is for one batch's worth at a time.
const MemoryAccount& common_account();
// A copy in that account, which holds nothing else alive.
Batch common_copy(const Batch& rows);
// A batch that is not offered to anyone.
CommonBatchPtr private_batch(Batch rows);
// Frees what has waited too long for a member to come.
void forget_stale_batches();

}  // namespace dsms::engine
