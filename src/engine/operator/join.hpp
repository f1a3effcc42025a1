// All joins.
//   Rule:   a change to one side is paired with the other side as it then is, and the weights multiply. A row that
//           can be emitted alone is so while its count of matches is zero or, in a semi-join, while it is not.
//   Needs:  two relations, or a relation and a stream. A stream's rows wait for the instant to close, are matched
//           in order, and are not kept.
//   State:  the distinct rows of each relation with their weights and counts of matches, in lists by bucket.
#pragma once

#include "engine/expression/evaluator.hpp"
#include "engine/operator/join_index.hpp"
#include "engine/operator/operator.hpp"
#include "engine/state/row_lists.hpp"

namespace dsms::engine {

struct JoinSpec {
  // Which of a side's rows are emitted without a partner.
  enum class Alone : uint8_t { kNone, kUnmatched, kMatched };

  std::array<Fields, 2> fields;
  std::array<Alone, 2> alone{};
  bool emits_pairs = true;  // if not, the output has only the first side's columns
  std::optional<size_t> stream_side;
  std::vector<JoinKey> keys;
  std::optional<size_t> network_side;  // if set, the only key is a `<<=`
  ExprPtr residual;                    // or nullptr
  bool retracts = true;
};

class Join final : public Operator {
 public:
  Join(Context& context, const JoinSpec& spec);

 private:
  struct Entry {
    Weight weight = 0;
    Weight matches = 0;
  };

  struct Side {
    Side(const Fields& fields, JoinSpec::Alone alone);

    // Whether a row with this many matches is emitted alone.
    bool shows(Weight matches) const { return (matches != 0) == (alone == JoinSpec::Alone::kMatched); }
    // kNoRow gives a row of NULLs.
    Batch gather(RowIds ids) const;
    Batch nulls(size_t count) const;
    void persist(Archive& archive) { archive(rows, entries, links, buckets); }

    Types types;
    JoinSpec::Alone alone;
    RowTable rows;
    Vector<Entry> entries;
    RowLists links;
    Vector<RowLists::List> buckets;
  };

  // A batch on its way through the join.
  struct Probe {
    size_t side;
    Batch batch;
    Selection places;        // each row's bucket
    Selection ids;           // each row's number in its side
    Vector<Weight> matches;  // of each row, so far
    // Candidate pairs. The partner kNoRow follows a row's last candidate, if the row can be emitted alone.
    Selection rows;
    Selection partners;
  };

  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  void store(Probe& probe);
  void match(Probe& probe);
  void drop_failing_pairs(Probe& probe);
  Weight partner_weight(const Probe& probe, RowId partner) const;
  void settle_pairs(Probe& probe);
  void count_partners_matches(const Probe& probe);
  void tidy(const Probe& probe);
  void emit_weighted(Batch rows, const Vector<Weight>& weights);

  std::array<Side, 2> sides_;
  bool emits_pairs_;
  std::optional<size_t> stream_side_;
  std::unique_ptr<JoinIndex> index_;
  std::optional<Evaluator> residual_;
  RowBuffer stream_rows_;
};

}  // namespace dsms::engine
