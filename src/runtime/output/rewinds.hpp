// After a reset, a stream's table can get instants that are no later than those it has had. dsms.rewind_log has the
// transaction in which that began, so that a reader of the table can tell the new rows from the old by their xmin.
#pragma once

#include <functional>

#include "runtime/output/sink.hpp"

namespace dsms::runtime {

// Calls `insert`, which adds the instants from `first` to `progress.written` to the table, and notes any rewind.
void append_instants(Oid table, engine::Time first, Progress& progress, const std::function<void()>& insert);

}  // namespace dsms::runtime
