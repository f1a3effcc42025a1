// The stream that is fed, as the catalogs describe it to any role.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/raw_connection.hpp"

namespace dsms::client::feed {

// What the client needs to know of a type. The server parses all values.
enum class Kind : char {
  kText = 's',
  kInteger = 'i',
  kNumber = 'n',
  kLocalTime = 'd',
  kZonedTime = 'z',
  kJson = 'j',
  kOther = 'o'
};

struct Column {
  std::string name;
  std::string quoted_name;
  Kind kind = Kind::kOther;  // of an array, its elements'
  bool is_array = false;
  bool is_generated = false;
  bool is_required = false;
  // Whether only the server can fill it in. If not, a row that lacks it may give `constant_default` in its place.
  bool is_left_to_server = false;
  std::optional<std::string> constant_default;
};

struct Target {
  Target(RawConnection& connection, const std::string& stream);

  // Letter case, spaces, hyphens and underscores count only where they tell two columns apart.
  const Column* find(std::string_view given) const;
  // Null for a name that is to be ignored. Throws unless the column is one that can be written.
  const Column* column_for(std::string_view given, bool ignore_unknown) const;
  std::string copy_statement(const std::vector<const Column*>& listed) const;
  std::vector<const Column*> writable_columns() const;
  // "The stream's columns are ...".
  std::string description() const;

  std::string name;       // for SQL and for messages
  std::string bare_name;  // as errors of COPY give it
  bool has_packets = false;
  bool refuses_late_rows = false;
  bool is_owned = false;
  std::vector<Column> columns;
};

std::string names_of(const std::vector<const Column*>& columns);

}  // namespace dsms::client::feed
