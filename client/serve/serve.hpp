// dsms serve: the visualiser's web server.
#pragma once

#include <string>
#include <vector>

#include "client/common/server.hpp"

namespace dsms::client {

struct ServeOptions {
  std::string address = "127.0.0.1";
  int port = 8432;  // 0 is any that is free.
  std::vector<std::string> host_names;
  std::string token_file;
  std::string certificate_file;
  std::string key_file;
  double statement_seconds = 10;
};

int run(Server& server, const ServeOptions& options);

}  // namespace dsms::client
