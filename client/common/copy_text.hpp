// COPY's text format, as the server writes it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/common/raw_connection.hpp"

namespace dsms::client {

// Gives each row of a SELECT as it arrives, without its line end. Tabs are between the values.
void copy_out(RawConnection& connection, const std::string& select,
              const std::function<void(std::string_view)>& handle);

constexpr std::string_view kCopyNull = "\\N";

// The text of a value that is not NULL. It is in `value` or in `storage`. Throws at an escape that
// the server does not write.
std::string_view unescaped(std::string_view value, std::string& storage);

}  // namespace dsms::client
