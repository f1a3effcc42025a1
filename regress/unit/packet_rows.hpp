// Shows decoded packets as text: a row is its values, separated by spaces, with "-" for NULL.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "capture_worker/source/source.hpp"

namespace dsms::craft {

using Rows = std::vector<std::string>;

// `names` is a list of columns, separated by spaces. Times are microseconds since 1970.
capture::ColumnSet column_set(const std::string& names);
Rows rows_of(const engine::Batch& batch, const std::string& names);

// Reads until the source would have to wait.
Rows read_ready(capture::PacketSource& source, const std::string& names, size_t limit = 1000);
// Reads and waits until `done`, which is given the number of rows so far. Throws if that never happens.
Rows read_until(capture::PacketSource& source, const std::string& names, const std::function<bool(size_t)>& done);
Rows read_rows(capture::PacketSource& source, const std::string& names, size_t count);

// "SQLSTATE: message; hint" of the SourceError that the action throws.
std::string error_of(const std::function<void()>& action);

}  // namespace dsms::craft
