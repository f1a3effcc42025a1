// Whom the visualiser answers.
#pragma once

#include <optional>
#include <string_view>

#include "client/serve/serve.hpp"

namespace dsms::client {

class Access {
 public:
  // The token comes from the file, or else from DSMS_TOKEN, or else is made at random.
  explicit Access(const ServeOptions& options);

  // Nothing if the user gave the token, which then is never shown.
  std::optional<std::string> made_token() const { return is_given_ ? std::nullopt : std::optional(token_); }

  // For the header Authorization. The time taken tells nothing of the token but its length.
  bool accepts(const std::string& authorization) const;

  // For the header Host. A foreign site can make its own name resolve to this machine, so a name must be known. The
  // port may be any, as it is through a tunnel.
  bool knows_host(const std::string& host) const;

 private:
  std::string token_;
  bool is_given_ = true;
  std::vector<std::string> host_names_;
};

bool is_same_origin(std::string_view origin, const std::string& host);
bool is_loopback(const std::string& address);

}  // namespace dsms::client
