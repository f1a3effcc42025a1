#include "engine/join/nested_join.hpp"

#include "engine/adapt/profile.hpp"
#include "engine/join/multiway_join.hpp"

namespace dsms::engine {

namespace {

template <typename Nest>
class Member : public Join {
 public:
  Member(Context& context, std::shared_ptr<Nest> nest)
      : Join(context, nest->spec.members[nest->members.size()].join),
        number_(nest->members.size()),
        nest_(std::move(nest)) {}

 protected:
  Nest& nest() const { return *nest_; }
  const NestSpec::Member& spec() const { return nest_->spec.members[number_]; }
  bool is_first() const { return number_ == 0; }
  bool is_last() const { return number_ + 1 == nest_->members.size(); }

 private:
  size_t number_;
  std::shared_ptr<Nest> nest_;
};

class RelationMember;

struct RelationNest {
  NestSpec spec;
  std::vector<RelationMember*> members{};
  std::optional<MultiwayJoin> multiway{};
  // Partial results, less what the rows that came and went allow for.
  int64_t excess = 0;
  uint64_t results = 0;
};

class RelationMember final : public Member<RelationNest> {
 public:
  using Member::Member;

 private:
  // A row costs a MultiwayJoin about as much as so many partial results cost the members.
  static constexpr int64_t kAllowance = 2;
  static constexpr int64_t kMostExcess = 4096;
  // Changing over costs work for each row that is kept, so a long good run buys some patience.
  static constexpr int64_t kMostCredit = 1 << 18;

  void push(size_t port, const Batch& batch) override {
    RelationNest& all = nest();
    RelationMember& last = *all.members.back();
    const std::optional<size_t> input = spec().inputs[port];
    if (all.multiway) return all.multiway->change(input.value(), batch, last.emitter());
    Join::push(port, batch);
    if (!input) {
      all.excess += std::ssize(batch);
      return;
    }
    const auto results = static_cast<int64_t>(last.rows_out() - std::exchange(all.results, last.rows_out()));
    const auto steps = std::ssize(all.members) - 1;
    all.excess = std::max(all.excess - kAllowance * (std::ssize(batch) + steps * results), -kMostCredit);
    if (all.excess > kMostExcess) change_over();
  }

  void change_over() {
    MultiwayJoin& multiway = nest().multiway.emplace(nest().spec, context().host);
    for (RelationMember* member : nest().members) {
      for (size_t side = 0; side < 2; ++side) {
        if (const auto input = member->spec().inputs[side])
          member->scan(side, [&](const Batch& rows) { multiway.load(*input, rows); });
      }
      member->clear();
    }
  }

  void annotate(OperatorStatistics& statistics) const override {
    if (is_last()) statistics.order = nest().multiway ? "multiway " + nest().multiway->order_text() : "as planned";
  }

  void persist(Archive& archive) override {
    RelationNest& all = nest();
    if (!archive.exchange(all.multiway.has_value())) {
      if (is_last()) archive(all.excess, all.results);
      return Join::persist(archive);
    }
    if (is_last()) archive(all.multiway ? *all.multiway : all.multiway.emplace(all.spec, context().host));
  }
};

class LookupMember;

struct LookupNest {
  NestSpec spec;
  std::vector<LookupMember*> members{};
  bool is_flushing = false;
  Profile profile{};
  int64_t rows_until_profile = 0;
  std::vector<size_t> ahead{};  // the members that are asked first
};

class LookupMember final : public Member<LookupNest> {
 public:
  using Member::Member;

 private:
  static constexpr int64_t kRowsPerSampledRow = 64;

  // The stream's rows wait until the last member is flushed, since only then are all the relations complete.
  void flush() override {
    LookupNest& all = nest();
    if (is_last()) {
      all.is_flushing = true;
      for (LookupMember* member : std::span(all.members).first(all.members.size() - 1)) member->run_flush();
      all.is_flushing = false;
    } else if (!all.is_flushing) {
      return;
    }
    if (is_first()) stream_rows_.drain([this](const Batch& batch) { look_up(stream_side(), thinned(batch)); });
    Join::flush();
  }

  size_t stream_side() const { return spec().join.stream_side.value(); }

  Batch thinned(Batch rows) {
    LookupNest& all = nest();
    if (all.rows_until_profile <= 0) reorder(rows);
    all.rows_until_profile -= std::ssize(rows);
    for (const size_t number : all.ahead) {
      const Vector<Bool> found = all.members[number]->may_match(rows);
      rows = rows.select(rows_where(rows.size(), [&](size_t row) { return found[row] != 0; }));
    }
    return rows;
  }

  // For rows of the stream. It cannot tell, if a key comes from a relation.
  Vector<Bool> may_match(const Batch& rows) {
    const size_t side = stream_side();
    const NestSpec::Member& first = nest().spec.members.front();
    Vector<Bool> found(rows.size(), 1);
    Positions positions(spec().columns[side].size());
    for (const JoinKey& key : spec().join.keys) {
      const auto [input, position] = spec().columns[side][key.columns[side]];
      if (input != first.inputs[first.join.stream_side.value()]) return found;
      positions[key.columns[side]] = position;
    }
    const Batch keys = rows.project(positions);
    const Selection buckets = index_->find(side, keys, index_->hashes(side, keys));
    std::ranges::transform(buckets, found.begin(), [](RowId bucket) { return bucket != kNoRow; });
    return found;
  }

  // Asking a member costs about half of joining with one, and saves the joins before it for each row that it drops.
  void reorder(const Batch& rows) {
    LookupNest& all = nest();
    const size_t count = std::min(all.members.size(), Profile::kMostTests);
    const auto ask = [&](size_t number, const Batch& sample) { return all.members[number]->may_match(sample); };
    all.rows_until_profile = kRowsPerSampledRow * static_cast<int64_t>(count * all.profile.add(rows, count, ask));
    all.ahead.clear();
    for (const auto [number, drops] : all.profile.best_order(Profile::as_written(count), std::vector(count, 1.0))) {
      if (2 * drops * static_cast<double>(number) <= 1) break;
      all.ahead.push_back(number);
    }
  }

  void annotate(OperatorStatistics& statistics) const override {
    if (!is_last()) return;
    for (const size_t number : nest().ahead) {
      const LookupMember& member = *nest().members[number];
      statistics.order += nest().spec.inputs[member.spec().inputs[1 - member.stream_side()].value()].name + ", then ";
    }
    statistics.order += "as planned";
  }
};

template <typename Kind, typename Nest>
std::vector<std::unique_ptr<Operator>> make_members(Context& context, const NestSpec& spec) {
  const auto nest = std::make_shared<Nest>(Nest{spec});
  std::vector<std::unique_ptr<Operator>> operators;
  while (operators.size() < spec.members.size()) {
    auto member = std::make_unique<Kind>(context, nest);
    nest->members.push_back(member.get());
    operators.push_back(std::move(member));
  }
  return operators;
}

}  // namespace

std::vector<std::unique_ptr<Operator>> make_nest(Context& context, const NestSpec& spec) {
  return spec.members.front().join.stream_side ? make_members<LookupMember, LookupNest>(context, spec)
                                               : make_members<RelationMember, RelationNest>(context, spec);
}

}  // namespace dsms::engine
