#pragma once

#include <string>

namespace dsms::client {

class Connection;
class Server;

constexpr const char* kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

// The status views in Prometheus's text format.
std::string prometheus_text(Connection& connection);

struct MetricsOptions {};
int run(Server& server, const MetricsOptions& options);

}  // namespace dsms::client
