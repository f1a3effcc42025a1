#include "client/serve/assets.hpp"

#include <map>

// Made by serve.mk: for each file its path and its text, each ended by a zero byte; then an empty path.
extern "C" const char dsms_assets[];

namespace dsms::client {

namespace {

std::map<std::string, Asset> unpack_assets() {
  const std::map<std::string_view, std::string> types{
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  std::map<std::string, Asset> assets;
  for (const char* next = dsms_assets; *next != '\0';) {
    const std::string_view path = next;
    const std::string_view content = next + path.size() + 1;
    assets[std::string(path)] = {content, types.at(path.substr(path.rfind('.'))) + "; charset=utf-8"};
    next += path.size() + content.size() + 2;
  }
  return assets;
}

}  // namespace

const Asset* find_asset(const std::string& path) {
  static const std::map<std::string, Asset> assets = unpack_assets();
  const auto found = assets.find(path == "/" ? "/index.html" : path);
  return found != assets.end() ? &found->second : nullptr;
}

}  // namespace dsms::client
