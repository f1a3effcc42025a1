// Runs what no other operator can, through the host's procedure.
//   Rule:   when an instant closes, the procedure is called for each key whose rows changed, and the difference from
//           that key's last results is emitted. A change to an input that has no keys changes every key.
//   Needs:  relations.
//   State:  the inputs' distinct rows and the results, in lists by key.
#pragma once

#include "engine/expression/procedure.hpp"
#include "engine/operator/operator.hpp"
#include "engine/state/row_lists.hpp"
#include "engine/state/touched.hpp"

namespace dsms::engine {

struct GeneralSpec {
  ProcedurePtr procedure;
  std::vector<Fields> inputs;
  std::vector<Positions> keys;  // of each input
  Types results;
  // Each distinct row of the first input is a key. Its call sees one copy, and the results count for them all.
  bool per_row = false;
};

class General final : public Operator {
 public:
  General(Context& context, GeneralSpec spec);

 private:
  struct Input {
    explicit Input(const Types& types) : changes(types, Sameness::kIdentical), rows(types, Sameness::kIdentical) {}

    void persist(Archive& archive) { archive(changes, rows, weights, links, lists); }

    RowBag changes;  // of the open instant
    RowTable rows;
    Vector<Weight> weights;
    RowLists links;
    Vector<RowLists::List> lists;  // by key; if it has no keys, there is one
  };
  struct Outcome {
    RowLists::List rows;
    Weight copies = 0;
  };

  void push(size_t port, const Batch& batch) override { inputs_[port].changes.add(batch); }
  void flush() override;
  void persist(Archive& archive) override;

  bool has_keys(size_t port) const { return !spec_.keys[port].empty() || (spec_.per_row && port == 0); }
  void store(size_t port, const Batch& changes);
  bool exists(RowId key) const;
  Portions portions(size_t port, RowIds keys) const;
  void forget_results(RowIds keys);
  void call(RowIds keys, std::vector<Portions>& inputs);

  GeneralSpec spec_;
  bool has_any_keys_ = false;
  std::vector<Input> inputs_;
  RowTable keys_;
  Touched touched_;
  RowStore results_;
  RowLists result_links_;
  Vector<Outcome> outcomes_;  // by key
  RowBag difference_;
};

}  // namespace dsms::engine
