// What each kind of node gives for the whole of its inputs, computed in the plainest way.
#pragma once

#include "reference.hpp"

namespace dsms::test {

using Inputs = std::vector<Rows>;

template <typename Elements>
Elements operator+(Elements left, const Elements& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Rows except_all(Rows left, Rows right);
Row picked(const Row& row, const plan::Fields& fields, const std::vector<plan::ColumnId>& ids);

Rows by_definition(const plan::Filter& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Compute& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Aggregate& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::GroupingSets& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Join& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::UnionAll& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::SetOperation& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::TopK& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Over& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::General& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Apply& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Expand& op, const plan::Node& node, const Inputs& inputs);
Rows by_definition(const plan::Values& op, const plan::Node& node, const Inputs& inputs);

}  // namespace dsms::test
