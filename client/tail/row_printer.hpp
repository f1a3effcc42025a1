#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/text_table.hpp"
#include "client/output/query_output.hpp"

namespace dsms::client {

// Gathers rows, and writes them on standard output as a table, as CSV or as JSON lines.
class RowPrinter {
 public:
  // With `shows_changes`, each row comes with a word for its change.
  RowPrinter(std::string_view format, bool shows_changes, bool has_header);

  RowEncoding encoding() const { return format_ == Format::kJson ? RowEncoding::kJson : RowEncoding::kCopyText; }

  // Values past these columns are left out, and missing ones are NULL. No rows may be waiting.
  void set_columns(const std::vector<OutputColumn>& columns);

  void add(std::string_view row, std::string_view change = {});
  bool is_full() const;
  void flush();

 private:
  enum class Format { kTable, kCsv, kJson };

  void add_value(std::optional<std::string_view> value, bool numeric);

  Format format_;
  bool shows_changes_;
  bool has_header_;
  std::vector<OutputColumn> columns_;
  std::optional<TextTable> table_;
  size_t headed_width_ = 0;  // of the table, when its heading was last printed
  size_t waiting_bytes_ = 0;
  std::string lines_;
  std::string storage_;
};

}  // namespace dsms::client
