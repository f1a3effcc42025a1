// Reads a query's table as it changes.
//
// A stream's rows are in order of (rewinds, instant), where `rewinds` counts the times that the table's instants had
// gone back, as after a reset. An instant's rows become visible together, so such a pair says what a reader has had.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/raw_connection.hpp"

namespace dsms::client {

struct OutputColumn {
  std::string name;
  bool numeric = false;

  bool operator==(const OutputColumn&) const = default;
};

// The rows before this have been read.
struct OutputPosition {
  int64_t rewinds = 0;
  std::string instant = "-infinity";
  int64_t rows_of_instant = 0;       // that were read, if not all were
  std::optional<int64_t> rows_read;  // as dsms.queries counts rows_written, once that is known

  bool operator==(const OutputPosition&) const = default;
};

enum class RowEncoding {
  kCopyText,  // a line of COPY's text format, without its end; see common/copy_text.hpp
  kJson,      // an object, on one line
};

using RowHandler = std::function<void(std::string_view row)>;

class QueryOutput {
 public:
  // The name follows SQL's rules. Throws unless it is of a continuous query that the role may read.
  QueryOutput(RawConnection& connection, const std::string& query);

  // Asks again for all that the fields below hold, also on another connection. Throws if the table has been dropped.
  void refresh(RawConnection& connection);

  // Where a stream's last `count` instants start.
  OutputPosition before_last(RawConnection& connection, int64_t count) const;
  // Where the instants from a timestamp on start, or those within an interval of the newest.
  OutputPosition before_time(RawConnection& connection, const std::string& time) const;

  // Gives a stream's rows from `position` up to those written at the last refresh, in order. The position is past a row
  // by the time that `handle` has it, so it is right whatever is thrown; the connection is then of no more use.
  // Returns how many rows were deleted, as by `keep`, before they could be read.
  int64_t read_new(RawConnection& connection, OutputPosition& position, RowEncoding encoding,
                   const RowHandler& handle) const;

  // Gives all of a relation's rows.
  void read_all(RawConnection& connection, RowEncoding encoding, const RowHandler& handle) const;
  // Changes whenever a relation's rows do.
  std::string fingerprint(RawConnection& connection) const;

  std::string oid;
  std::string name;     // quoted, for SQL
  std::string channel;  // for LISTEN, quoted; empty if the query does not notify
  std::string state;    // as in dsms.queries, or empty once the query has been unregistered
  std::string last_error;
  bool is_stream = true;
  bool keeps_rows = true;
  std::vector<OutputColumn> columns;  // a stream's start with its instant

 private:
  // The rows between two rewinds.
  struct Stretch {
    int64_t rewinds;
    std::string condition;
  };

  // Begins a transaction, and gives the stretches from that one on as its snapshot has them.
  std::vector<Stretch> begin_reading(RawConnection& connection, int64_t rewinds) const;
  void read_stretch(RawConnection& connection, const Stretch& stretch, OutputPosition& position, RowEncoding encoding,
                    const RowHandler& handle) const;
  bool has_written() const { return written_ && written_->instant != "-infinity"; }

  // Of the last rows that the worker has told of: the position past them. A standby has no worker.
  std::optional<OutputPosition> written_;
  std::string instant_column_;  // quoted
  bool is_readable_ = false;
};

}  // namespace dsms::client
