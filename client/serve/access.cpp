#include "client/serve/access.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

namespace dsms::client {

namespace {

constexpr size_t kShortestToken = 16;
constexpr size_t kLongestToken = 1024;

std::string random_token() {
  std::array<unsigned char, 24> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) throw Error("could not get random bytes for a token");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string token_in(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw file_error("open", path);
  std::string token;
  file.width(kLongestToken + 1);
  file >> token;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (token.starts_with(kByteOrderMark)) token.erase(0, kByteOrderMark.size());
  if (char more = 0; file >> more) throw Error(fmt::format("\"{}\" holds more than a token", path));
  return token;
}

// These are the characters of a bearer token, and a link keeps them as they are.
void check_token(const std::string& token) {
  const auto is_allowed = [](unsigned char c) {
    return (c < 128 && std::isalnum(c) != 0) || std::string_view("-._~+/=").find(c) != std::string_view::npos;
  };
  if (token.size() >= kShortestToken && token.size() <= kLongestToken && std::ranges::all_of(token, is_allowed)) return;
  throw Error(
      fmt::format("a token must have {} to {} letters, digits or characters of -._~+/=", kShortestToken, kLongestToken),
      {}, "\"openssl rand -hex 24\" makes one.");
}

bool is_address(int family, const std::string& text) {
  in6_addr address{};
  return inet_pton(family, text.c_str(), &address) == 1;
}

}  // namespace

Access::Access(const ServeOptions& options) : host_names_(options.host_names) {
  host_names_.insert(host_names_.end(), {"localhost", options.address});
  if (!options.token_file.empty()) {
    token_ = token_in(options.token_file);
  } else if (const char* variable = std::getenv("DSMS_TOKEN")) {
    token_ = variable;
  } else {
    token_ = random_token();
    is_given_ = false;
  }
  check_token(token_);
}

bool Access::accepts(const std::string& authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  return authorization.size() == kScheme.size() + token_.size() &&
         strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) == 0 &&
         CRYPTO_memcmp(authorization.data() + kScheme.size(), token_.data(), token_.size()) == 0;
}

bool Access::knows_host(const std::string& host) const {
  if (host.starts_with('[')) return is_address(AF_INET6, host.substr(1, host.find(']') - 1));
  const std::string name = host.substr(0, host.find(':'));
  const auto is_name = [&](const std::string& known) { return strcasecmp(known.c_str(), name.c_str()) == 0; };
  return is_address(AF_INET, name) || std::ranges::any_of(host_names_, is_name);
}

// Either scheme will do, since a proxy may have added TLS.
bool is_same_origin(std::string_view origin, const std::string& host) {
  return origin == "http://" + host || origin == "https://" + host;
}

bool is_loopback(const std::string& address) {
  return address == "localhost" || address == "::1" || (address.starts_with("127.") && is_address(AF_INET, address));
}

}  // namespace dsms::client
