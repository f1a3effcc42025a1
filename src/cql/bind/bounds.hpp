// dsms.window_start(), dsms.window_end() and dsms.window_complete(). They are functions of the instant, so they are
// computed after a relation has become a stream.
#pragma once

#include "cql/bind/builder.hpp"
#include "cql/bind/coverage.hpp"
#include "cql/meaning/windows_read.hpp"

namespace dsms::cql {

// The first call of one of them in the select list, or nullptr.
const Node* first_bound(const Query* query);

struct DeferredBounds {
  Query* query;  // has NULL for each column that calls one, and then the other parts of those columns
  Nodes values;  // the select list, in terms of that query's columns
};
DeferredBounds defer_bounds(const Query* query, const Origin& origin);

class Bounds {
 public:
  // The start is that of the windows `in_from`, if there are any.
  Bounds(Windows windows, Windows in_from, engine::Duration tick, Coverage coverage, const Origin& origin)
      : windows_(std::move(windows)),
        leading_(in_from.empty() ? windows_ : std::move(in_from)),
        tick_(tick),
        coverage_(std::move(coverage)),
        origin_(origin) {}

  // nullptr unless the node is a call of one of them.
  ExprPtr value(const Node* call, const ExprPtr& instant) const;
  // A window that holds the rows of each evaluation until the next.
  engine::WindowSpec until_next_evaluation(const Node* call) const;

 private:
  const engine::WindowSpec& common_slide(const Node* call) const;
  ExprPtr complete(const ExprPtr& instant) const;

  Windows windows_;
  Windows leading_;
  engine::Duration tick_;
  Coverage coverage_;
  const Origin& origin_;
};

}  // namespace dsms::cql
