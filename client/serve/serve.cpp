#include "client/serve/serve.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include "client/common/connection.hpp"
#include "client/common/terminal.hpp"
#include "client/serve/access.hpp"
#include "client/serve/api.hpp"
#include "client/serve/assets.hpp"
#include "client/status/metrics.hpp"

namespace dsms::client {

namespace {

using httplib::Request;
using httplib::Response;

// Each thread may hold a database session.
constexpr size_t kHttpThreads = 8;
// Room for the longest text that a query may have, with JSON's escapes.
constexpr size_t kLargestBody = 4 << 20;

constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

void reply(Response& response, int status, const Json& body) {
  response.status = status;
  if (status == 401) response.set_header("WWW-Authenticate", "Bearer");
  response.set_content(dumped(body), "application/json");
}

// This runs before the body is read. The page's own files hold no data, and are all that needs no token.
std::optional<std::pair<int, const char*>> refusal_of(const Request& request, const Access& access) {
  const std::string host = request.get_header_value("Host");
  if (!access.knows_host(host)) return {{403, "this host name is not allowed; see --allow-host"}};
  if (request.has_header("Origin") && !is_same_origin(request.get_header_value("Origin"), host))
    return {{403, "requests from other origins are not allowed"}};
  const bool has_no_body = request.method == "GET" || request.method == "HEAD";
  if (has_no_body && find_asset(request.path) != nullptr) return std::nullopt;
  if (!access.accepts(request.get_header_value("Authorization"))) return {{401, "the token is missing or wrong"}};
  // httplib bounds no other kind of body.
  const bool is_plain = request.has_header("Content-Length") && !request.has_header("Transfer-Encoding") &&
                        !request.has_header("Content-Encoding");
  if (!has_no_body && !is_plain) return {{411, "a body needs a Content-Length, and no encoding"}};
  return std::nullopt;
}

void guard(httplib::Server& http, const Access& access) {
  http.new_task_queue = [] { return new httplib::ThreadPool(kHttpThreads); };
  http.set_payload_max_length(kLargestBody);
  // An idle connection would hold a thread, and the unread body of a refused request would pass for the next request.
  http.set_keep_alive_max_count(1);
  // httplib's default, SO_REUSEPORT, would let a second server take a share of the requests.
  http.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  http.set_default_headers({{"Content-Security-Policy", kContentPolicy},
                            {"Cross-Origin-Opener-Policy", "same-origin"},
                            {"Cross-Origin-Resource-Policy", "same-origin"},
                            {"Referrer-Policy", "no-referrer"},
                            {"X-Content-Type-Options", "nosniff"},
                            {"Cache-Control", "no-store"}});
  http.set_pre_routing_handler([&access](const Request& request, Response& response) {
    // httplib has no other switch for its compression, which takes a second for the page, or for ranges.
    const_cast<Request&>(request).headers.erase("Accept-Encoding");
    const_cast<Request&>(request).ranges.clear();
    const auto refusal = refusal_of(request, access);
    if (refusal) reply(response, refusal->first, {{"message", refusal->second}});
    return refusal ? httplib::Server::HandlerResponse::Handled : httplib::Server::HandlerResponse::Unhandled;
  });
}

void report_failures(httplib::Server& http) {
  http.set_exception_handler([](const Request&, Response& response, const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const Error& error) {
      reply(response, is_connection_failure(error) ? 503 : 400, json_of(error));
    } catch (const Json::exception& error) {
      reply(response, 400, {{"message", error.what()}});
    } catch (const std::exception& error) {
      reply(response, is_connection_failure(error) ? 503 : 500, {{"message", error.what()}});
    }
  });
  http.set_error_handler([](const Request&, Response& response) {
    if (!response.body.empty()) return;
    const char* message = response.status == 413 ? "the request is too large" : "the request is not understood";
    reply(response, response.status, {{"message", message}});
  });
}

void add_routes(httplib::Server& http, Server& server, Sessions& sessions) {
  http.Post(R"(/api/(\w{1,20}))", [&](const Request& request, Response& response) {
    reply(response, 200, answer(sessions, request.matches[1], request.body));
  });
  http.Get("/metrics", [&](const Request&, Response& response) {
    Connection connection(server);
    connection.execute("SET " + sessions.timeout_setting());
    response.set_content(prometheus_text(connection), kPrometheusContentType);
  });
  http.Get("/.{0,100}", [](const Request& request, Response& response) {
    if (const Asset* asset = find_asset(request.path)) {
      response.set_content(asset->content.data(), asset->content.size(), asset->type);
    } else {
      response.status = 404;
    }
  });
}

std::unique_ptr<httplib::Server> make_http_server(const ServeOptions& options) {
  if (options.certificate_file.empty()) return std::make_unique<httplib::Server>();
  auto https = std::make_unique<httplib::SSLServer>(options.certificate_file.c_str(), options.key_file.c_str());
  if (https->is_valid()) return https;
  throw Error(fmt::format(R"(could not load the certificate "{}" and its key "{}")", options.certificate_file,
                          options.key_file),
              {}, "Both must be readable, and in PEM format.");
}

// Returns the port.
int listen_at(httplib::Server& http, const ServeOptions& options) {
  const int port = options.port == 0                                  ? http.bind_to_any_port(options.address)
                   : http.bind_to_port(options.address, options.port) ? options.port
                                                                      : -1;
  if (port > 0) return port;
  throw Error(fmt::format(R"(could not listen on port {} of "{}")", options.port, options.address), {},
              "The port may be taken, or the address not this machine's. See --http-port and --listen.");
}

std::string link_to(const ServeOptions& options, int port, const Access& access) {
  std::string host = options.address.find(':') == std::string::npos ? options.address : "[" + options.address + "]";
  if (host == "0.0.0.0" || host == "[::]") host = "localhost";
  if (!options.host_names.empty()) host = options.host_names.front();
  const std::optional<std::string> token = access.made_token();
  return fmt::format("{}://{}:{}/{}", options.certificate_file.empty() ? "http" : "https", host, port,
                     token ? "#token=" + *token : "");
}

}  // namespace

int run(Server& server, const ServeOptions& options) {
  const Access access(options);
  Sessions sessions(server, options.statement_seconds);
  const std::unique_ptr<httplib::Server> http = make_http_server(options);
  guard(*http, access);
  report_failures(*http);
  add_routes(*http, server, sessions);
  const int port = listen_at(*http, options);
  if (options.certificate_file.empty() && !is_loopback(options.address)) {
    tell(fmt::format("warning: other machines can reach \"{}\", and without TLS the token and the data go in the clear",
                     options.address));
    tell("Give --tls-cert and --tls-key, or keep to loopback and use an SSH tunnel.");
  }
  write_output(link_to(options, port, access) + "\n");
  const OnInterrupt stop(interrupt_token(), [&] { http->stop(); });
  return interrupted() || http->listen_after_bind() ? kSucceeded : kFailed;
}

}  // namespace dsms::client
