#include "regress/unit/packet_rows.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "capture_worker/source/system.hpp"

namespace dsms::craft {

namespace {

using capture::ColumnSet;

std::vector<size_t> positions_of(const std::string& names) {
  const auto columns = capture::packet_columns();
  std::vector<size_t> positions;
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    positions.push_back(std::ranges::find(columns, name, &capture::PacketColumn::name) - columns.begin());
    if (positions.back() == columns.size()) throw std::invalid_argument(name);
  }
  return positions;
}

std::string text_of(const engine::Column& column, size_t row, std::string_view type) {
  if (column.is_null(row)) {
    const std::string_view bits(static_cast<const char*>(column.address(row)), engine::width_of(column.storage()));
    return bits.find_first_not_of('\0') == std::string_view::npos ? "-" : "a NULL that is not zero";
  }
  if (type == "timestamptz") return std::to_string(column.values<engine::Time>()[row] - engine::kUnixEpoch);
  if (type == "macaddr") return fmt::format("{:012x}", column.values<int64_t>()[row]);
  return engine::visit(column.storage(), [&]<typename T>(T) {
    const T& value = column.values<T>()[row];
    if constexpr (std::is_same_v<T, engine::Inet>) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      inet_ntop(value.version == 4 ? AF_INET : AF_INET6, value.address.data(), text.data(), text.size());
      const bool is_host = value == value.network(value.version == 4 ? 32 : 128);
      return std::string(is_host ? text.data() : "not a host's address");
    } else if constexpr (std::is_same_v<T, engine::Bytes>) {
      std::string digits;
      for (const uint8_t octet : value) digits += fmt::format("{:02x}", octet);
      return type == "bytea" ? digits : std::string(value);
    } else {
      return std::to_string(value);
    }
  });
}

void append(Rows& rows, const Rows& more) { rows.insert(rows.end(), more.begin(), more.end()); }

}  // namespace

ColumnSet column_set(const std::string& names) {
  ColumnSet set = 0;
  for (const size_t position : positions_of(names)) set |= ColumnSet{1} << position;
  return set;
}

Rows rows_of(const engine::Batch& batch, const std::string& names) {
  const ColumnSet present = column_set(names) | 1;
  Rows rows(batch.size());
  for (const size_t position : positions_of(names)) {
    const engine::Column& column = batch.column(std::popcount(present & ((ColumnSet{1} << position) - 1)));
    for (size_t row = 0; row < rows.size(); ++row) {
      rows[row] += (rows[row].empty() ? "" : " ") + text_of(column, row, capture::packet_columns()[position].sql_type);
    }
  }
  return rows;
}

Rows read_ready(capture::PacketSource& source, const std::string& names, size_t limit) {
  Rows rows;
  do {
    append(rows, rows_of(source.read(column_set(names), limit), names));
  } while (source.wait().at_most == 0 && !source.status().ended);
  return rows;
}

Rows read_until(capture::PacketSource& source, const std::string& names, const std::function<bool(size_t)>& done) {
  const engine::Duration deadline = capture::steady_time() + engine::kMinute;
  Rows rows = read_ready(source, names);
  while (!done(rows.size())) {
    if (capture::steady_time() > deadline) throw std::runtime_error(fmt::format("stuck after {} rows", rows.size()));
    const capture::Wait wait = source.wait();
    pollfd event{wait.descriptor, POLLIN, 0};
    poll(&event, 1, static_cast<int>(wait.at_most / engine::kMillisecond));
    append(rows, read_ready(source, names));
  }
  return rows;
}

Rows read_rows(capture::PacketSource& source, const std::string& names, size_t count) {
  return read_until(source, names, [count](size_t rows) { return rows >= count; });
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const capture::SourceError& error) {
    return fmt::format("{}: {}; {}", error.sqlstate, error.what(), error.hint);
  }
  return "no error";
}

}  // namespace dsms::craft
