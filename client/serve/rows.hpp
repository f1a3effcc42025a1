// The rows of streams and output tables. However large those are, only a bounded number of rows is read.
#pragma once

#include "client/serve/sessions.hpp"

namespace dsms::client {

// The columns of the relation `name` that the role may read.
Json columns_answer(Session& session, const Json& parameters);

// The latest rows of the stream `name`.
Json recent_answer(Session& session, const Json& parameters);

// The latest rows of the query `name`, and the points of its largest series. The other parameters are a Choice of
// client/web/types.d.ts.
Json output_answer(Session& session, const Json& parameters);

}  // namespace dsms::client
