// All joins.
//   Rule:   a change to one side is paired with the other side as it then is, and the weights multiply. A row that
//           can be emitted alone is emitted anew whenever its tally of matches changes how it appears.
//   Needs:  two relations, or a relation and a stream. A stream's rows wait for the instant to close, are matched
//           in order, and are not kept.
//   State:  the distinct rows of each relation with their weights and counts of matches, in lists by bucket.
//           A side that is a range window starts as a mere log of its rows, which shares the window's memory. It takes
//           the usual form only if the other side's changes need that, or find so many rows that merging equal ones
//           pays. A row of a log that has never met a candidate leaves without being looked up.
#pragma once

#include "engine/expression/evaluator.hpp"
#include "engine/join/range_index.hpp"
#include "engine/operator/operator.hpp"
#include "engine/state/row_lists.hpp"
#include "engine/state/row_log.hpp"

namespace dsms::engine {

struct JoinSpec {
  // Which of a side's rows are emitted alone, and not as one of their pairs.
  enum class Alone : uint8_t {
    kNone,
    kUnmatched,
    kMatched,
    kMarked,    // all, with a last column: whether the row has a match
    kWithOnly,  // all, beside their only match, and with a last column: whether the row has several
    kCounted,   // none, but their matches are counted
  };

  std::array<Fields, 2> fields;
  std::array<Alone, 2> alone{};
  std::array<bool, 2> in_order{};  // rows come with no weights, and go in the same order, in batches of their own
  bool emits_pairs = true;         // if not, only kWithOnly has the second side's columns
  std::optional<size_t> stream_side;
  std::vector<JoinKey> keys;
  std::optional<size_t> network_side;  // if set, the only key is a `<<=`
  std::array<RangeEnds, 2> ranges;     // what the residual implies
  ExprPtr residual;                    // or nullptr
  bool retracts = true;
};

class Join : public Operator {
 public:
  Join(Context& context, const JoinSpec& spec);

 protected:
  // How a row appears alone: beside a row of the other side, beside NULLs as kNoRow, or as one of these.
  static constexpr RowId kFlagged = kNoRow - 1;
  static constexpr RowId kHidden = kNoRow - 2;

  struct Tally {
    Weight matches = 0;
    uint64_t partners = 0;  // the sum of their numbers, so that a last one is known

    void add(RowId partner, Weight weight) {
      matches += weight;
      partners += static_cast<uint64_t>(weight) * partner;
    }
  };

  struct Side {
    Side(const Fields& fields, JoinSpec::Alone alone) : alone(alone), rows(types_of(fields), Sameness::kIdentical) {}

    bool can_be_alone() const { return alone != JoinSpec::Alone::kNone; }
    RowId appearance(const Tally& tally) const;
    // kNoRow gives a row of NULLs.
    Batch gather(RowIds ids) const;
    // Loads the first row of each lead's bucket into the cache.
    void prefetch(std::span<const Lead> leads) const;
    void persist(Archive& archive);

    JoinSpec::Alone alone;
    std::unique_ptr<RowLog> log;  // while there is one, the rest is empty
    int64_t credit = 0;           // how many more rows may be found in the log
    RowTable rows;
    Vector<Weight> weights;
    Vector<Tally> tallies;  // if its rows can be alone
    RowLists links;
    Vector<RowLists::List> buckets;
    uint64_t stamp = 0;  // of the weights, links and buckets; see Archive::stamped
  };

  // A batch on its way through the join.
  struct Probe {
    size_t side;
    Batch batch;
    Selection places{};         // each row's bucket
    Selection ids{};            // each row's number in its side
    Vector<Tally> tallies{};    // of each row, so far
    Vector<uint32_t> hashes{};  // of the rows' keys, if a log needs them
    Vector<Bool> marks{};       // for a log: whether each row has been in a pair
    // Candidate pairs. The partner kNoRow follows a row's last candidate, if the row can be emitted alone.
    Selection rows{};
    Selection partners{};
  };

  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  // For handing the rows over: both leave the join unfit for use.
  void scan(size_t side, const BatchConsumer& consumer);
  void clear();

  void change(size_t side, const Batch& batch);
  void change_log(size_t side, const Batch& batch);
  void look_up(size_t side, const Batch& batch);
  void leave_log(size_t side);
  void store(Probe& probe);
  void match(Probe& probe);
  void drop_failing_pairs(Probe& probe, Evaluator& test);
  Weight partner_weight(const Probe& probe, RowId partner) const;
  void settle_pairs(Probe& probe);
  void count_partners_matches(const Probe& probe);
  void tidy(const Probe& probe);
  void emit_beside(size_t side, const Batch& rows, Changes partners);

  std::array<Side, 2> sides_;
  bool emits_pairs_;
  bool second_is_set_;  // only whether a row is on the second side matters, and not how often
  std::optional<size_t> stream_side_;
  std::unique_ptr<JoinIndex> index_;
  std::optional<Evaluator> equal_keys_;  // if a log can be searched: tests the rows that have the same hash
  std::optional<Evaluator> residual_;
  RowBuffer stream_rows_;
  // Rows leave a set when the instant closes, so that one that comes back disturbs none of its matches.
  RowBuffer leaving_;
};

}  // namespace dsms::engine
