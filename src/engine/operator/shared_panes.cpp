#include "engine/operator/shared_panes.hpp"

#include <algorithm>

namespace dsms::engine {

namespace {

// Each run but a pane's first begins with a copy of the groups, so it is made several times as large as they are.
constexpr size_t kSmallestRun = size_t{4} << 20;
constexpr size_t kRunPerGroups = 2;
constexpr size_t kLargestSharedGroups = size_t{32} << 20;
constexpr size_t kBytesPerRunBatch = 512;

// What a pane gives at its end.
struct PaneResult {
  struct Rejected {
    Batch row;
    Failure failure;
    int64_t count;
  };

  std::vector<Batch> rows;
  std::vector<Rejected> rejected;
};

size_t bytes_of(const PaneResult& result) {
  size_t bytes = 0;
  for (const Batch& rows : result.rows) bytes += rows.bytes();
  return bytes;
}

}  // namespace

// A PaneAggregation that belongs to no dataflow. It has no clock, and is not put aside in the middle of a batch.
class SharedPanes::Groups final : private RowsOnlyHost {
 public:
  explicit Groups(const AggregationSpec& spec) : context_(*this, 1) {
    const MemoryAccount::Charge charge(context_.memory);
    context_.now = 0;
    aggregation_ = std::make_unique<PaneAggregation>(context_, spec, WindowSpec());
  }

  size_t bytes() const { return context_.memory.bytes(); }
  void set_limit(size_t bytes) { context_.memory.set_limit(bytes); }
  void add(const Batch& rows) { aggregation_->run_push(0, rows); }
  void persist(Archive& archive) { aggregation_->run_persist(archive); }

  // Leaves it empty.
  PaneResult close() {
    // The whole result is kept here, where a query alone would pass it on a batch at a time.
    set_limit(std::numeric_limits<size_t>::max());
    aggregation_->run_flush();
    return std::exchange(result_, {});
  }

 private:
  void push(const Batch& rows) override { result_.rows.push_back(rows); }
  void reject(Time /*instant*/, const Fields& /*fields*/, const Batch& row, const Failure& failure,
              int64_t count) override {
    result_.rejected.push_back({row, failure, count});
  }

  Context context_;
  std::unique_ptr<Operator> aggregation_;
  PaneResult result_;
};

// It is the result of its last batch. A query whose turn ends partway leaves it for the next to go on with.
struct SharedPanes::Run {
  uint64_t origin = 0;
  std::vector<uint64_t> serials;  // of its batches
  bool closes = false;

  uint64_t serial = 0;
  std::shared_ptr<Groups> groups{};
  size_t batches_done = 0;
  bool is_sound = true;  // no exception has left the groups half changed
  bool is_done = false;
  size_t bytes = 0;  // of the groups, when it is done
  PaneResult result{};
};

SharedPanes::SharedPanes(Context& context, const AggregationSpec& spec, const WindowSpec& window,
                         std::unique_ptr<Share> share)
    : PaneAggregation(context, spec, window), spec_(spec), window_(window, context.tick), share_(std::move(share)) {}

SharedPanes::~SharedPanes() = default;

void SharedPanes::push(size_t port, const Batch& batch) {
  if (wake() == kNever && share_->has_company()) shared_until_ = window_.pane_end(now());
  if (shared_until_ == kNever) return PaneAggregation::push(port, batch);
  if (run_bytes_ >= std::max(kSmallestRun, groups_ ? kRunPerGroups * groups_->bytes() : 0)) {
    const std::shared_ptr<Run> run = end_run(false);
    groups_ = run->groups;
    origin_ = run->serial;
    if (run->bytes > kLargestSharedGroups || !share_->has_company()) go_alone();
  }
  if (is_alone_) {
    groups_->set_limit(share_->sharer().memory_limit());
    groups_->add(batch);
    return claim(groups_->bytes());
  }
  run_.push_back(share_->meet(batch, now()));
  run_bytes_ += run_.back()->rows.bytes() + kBytesPerRunBatch;
}

void SharedPanes::flush() {
  if (shared_until_ == kNever) return PaneAggregation::flush();
  if (now() < shared_until_) return;
  PaneResult result = is_alone_ ? groups_->close() : end_run(true)->result;
  groups_ = nullptr;
  origin_ = 0;
  is_alone_ = false;
  shared_until_ = kNever;
  claim(0);
  for (Batch& rows : result.rows) emit(std::exchange(rows, {}));
  for (const auto& [row, failure, count] : result.rejected)
    context().host.reject(now(), spec_.output, row, failure, count);
}

std::shared_ptr<SharedPanes::Groups> SharedPanes::new_groups() const { return std::make_shared<Groups>(spec_); }

std::shared_ptr<SharedPanes::Groups> SharedPanes::copy_of_groups() {
  if (!groups_) return spare_ ? std::move(spare_) : new_groups();
  if (groups_.use_count() == 1) return groups_;
  const MemoryAccount::Charge charge(common_account());
  std::string saved;
  Archive{&saved}(*groups_);
  std::shared_ptr<Groups> copy = new_groups();
  Archive{saved}(*copy);
  return copy;
}

std::shared_ptr<SharedPanes::Run> SharedPanes::find_run(bool closes) {
  std::vector<uint64_t> serials(run_.size());
  std::ranges::transform(run_, serials.begin(), &CommonBatch::serial);
  std::shared_ptr<void>& slot = run_.back()->result;
  auto run = std::static_pointer_cast<Run>(slot);
  if (run && run->is_sound && run->origin == origin_ && run->closes == closes && run->serials == serials) return run;
  run = std::make_shared<Run>(Run{origin_, std::move(serials), closes, private_batch({})->serial, copy_of_groups()});
  slot = run;
  return run;
}

void SharedPanes::close(Run& run) {
  run.result = run.groups->close();
  if (run.bytes < kSmallestRun) spare_ = run.groups;
  run.groups = nullptr;
}

void SharedPanes::finish(Run& run) {
  while (run.is_sound && !run.is_done) {
    run.is_sound = false;
    if (run.batches_done < run_.size()) {
      run.groups->set_limit(share_->sharer().memory_limit());
      run.groups->add(run_[run.batches_done++]->rows);
    } else {
      run.bytes = run.groups->bytes();
      if (run.closes) close(run);
      Share::add_bytes(*run_.back(), run.closes ? bytes_of(run.result) : run.bytes);
      run.is_done = true;
    }
    run.is_sound = true;
    context().host.poll();
  }
}

std::shared_ptr<SharedPanes::Run> SharedPanes::end_run(bool closes) {
  std::shared_ptr<Run> run;
  bool was_begun = false;
  while (!run || !run->is_done) {
    run = find_run(closes);
    was_begun = run->batches_done > 0;
    finish(*run);
  }
  for (const CommonBatchPtr& batch : std::exchange(run_, {})) share_->count(batch->rows.size(), was_begun);
  run_bytes_ = 0;
  claim(run->bytes);
  return run;
}

void SharedPanes::go_alone() {
  groups_ = copy_of_groups();
  is_alone_ = true;
}

void SharedPanes::claim(size_t bytes) { claim_.set(std::max(bytes, spare_ ? spare_->bytes() : 0)); }

// What is restored is the query's own until the pane ends.
void SharedPanes::persist(Archive& archive) {
  PaneAggregation::persist(archive);
  archive(shared_until_);
  if (shared_until_ == kNever) return;
  const bool has_groups = archive.exchange(groups_ != nullptr);
  if (archive.restoring()) groups_ = new_groups();
  if (has_groups) archive(*groups_);
  std::vector<Batch> run(run_.size());
  std::ranges::transform(run_, run.begin(), &CommonBatch::rows);
  archive(run);
  if (!archive.restoring()) return;
  for (const Batch& rows : run) groups_->add(rows);
  is_alone_ = true;
  claim(groups_->bytes());
}

}  // namespace dsms::engine
