#pragma once

#include "engine/join/join.hpp"

namespace dsms::engine {

// Inner joins on equal keys that take each other's results, with at most a choice of columns in between. Their
// residuals can neither fail nor give another answer later.
struct NestSpec {
  // A column of one of the inputs.
  struct Origin {
    size_t input = 0;
    size_t position = 0;

    auto operator<=>(const Origin&) const = default;
  };
  struct Input {
    Fields fields;
    std::string name;
  };
  struct Member {
    JoinSpec join;
    std::array<std::optional<size_t>, 2> inputs;  // of the sides that are not members
    std::array<std::vector<Origin>, 2> columns;

    std::vector<Origin> both_sides() const {
      std::vector<Origin> both = columns[0];
      both.insert(both.end(), columns[1].begin(), columns[1].end());
      return both;
    }
  };

  std::vector<Input> inputs;
  std::vector<Member> members;  // each after those under it
};

}  // namespace dsms::engine
