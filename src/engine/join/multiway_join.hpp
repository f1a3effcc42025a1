// Joins all inputs of a nest at once, as an MJoin does.
//   Rule:   a change to one input is extended by one other input after another. Next is always the one in which a
//           sample of the rows so far has the fewest matches.
//   Needs:  relations.
//   State:  the distinct rows of each input, and no partial result. For each set of keys that two inputs have in
//           common, each row knows its bucket, so extending it takes no hashing.
#pragma once

#include "engine/join/nest.hpp"

namespace dsms::engine {

class MultiwayJoin {
 public:
  // It cannot, if the keys make two columns of one input equal.
  static bool can_run(const NestSpec& spec);

  MultiwayJoin(const NestSpec& spec, Host& host);

  // Takes rows whose matches have been emitted already.
  void load(size_t input, const Batch& batch) { store(input, batch); }
  // The results have the columns of both sides of the last member.
  void change(size_t input, const Batch& batch, const BatchConsumer& consumer);
  // For each input, the order that its latest change took.
  std::string order_text() const;
  void persist(Archive& archive);

 private:
  // How the rows of an input lie in the buckets of one set of keys.
  struct Link {
    size_t keys = 0;
    Positions columns;
    Selection homes{};  // each row's bucket
    RowLists rows{};
    Vector<RowLists::List> lists{};
    Vector<uint32_t> sizes{};
  };
  struct Input {
    std::string name;
    RowTable rows;
    Vector<Weight> weights{};
    std::vector<Link> links{};
    std::vector<size_t> order{};
  };
  struct Keys {
    RowTable buckets;
    Vector<uint32_t> sizes{};  // over all inputs
  };
  // Rows of some of the inputs, side by side. The others have no ids.
  struct Tuples {
    std::vector<Selection> ids;
    Vector<Weight> weights{};
  };
  // An input that the tuples have, and one that they lack, with keys in common.
  struct Bridge {
    size_t from = 0;
    const Link* near = nullptr;
    size_t to = 0;
    const Link* far = nullptr;
  };
  struct Residual {
    Evaluator test;
    std::vector<NestSpec::Origin> columns;
  };

  // The rows that can match.
  Changes store(size_t input, const Batch& batch);
  void tidy(size_t input, RowIds ids);
  std::vector<Bridge> bridges_from(const Tuples& tuples) const;
  void extend(const Tuples& tuples, std::span<size_t> order, const BatchConsumer& consumer);
  void finish(const Tuples& tuples, const BatchConsumer& consumer);

  Host& host_;
  std::vector<Input> inputs_;
  std::vector<Keys> keys_;
  std::vector<Residual> residuals_;
  std::vector<NestSpec::Origin> output_;
};

}  // namespace dsms::engine
