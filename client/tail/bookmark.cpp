#include "client/tail/bookmark.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "client/common/error.hpp"

namespace dsms::client {

std::optional<Bookmark> Bookmark::load(const std::string& path) {
  std::ifstream file(path);
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) throw file_error("open", path);
  try {
    if (file.peek() == std::ifstream::traits_type::eof()) return std::nullopt;
    const nlohmann::json json = nlohmann::json::parse(file);
    Bookmark bookmark;
    json.at("table").get_to(bookmark.table);
    json.at("format").get_to(bookmark.format);
    json.at("columns").get_to(bookmark.columns);
    json.at("rewinds").get_to(bookmark.position.rewinds);
    json.at("instant").get_to(bookmark.position.instant);
    json.at("rows_of_instant").get_to(bookmark.position.rows_of_instant);
    if (json.contains("rows_read")) bookmark.position.rows_read = json.at("rows_read").get<int64_t>();
    json.at("rows").get_to(bookmark.rows);
    return bookmark;
  } catch (const nlohmann::json::exception& error) {
    throw Error(fmt::format("\"{}\" is not a state file of \"dsms tail\"", path), error.what());
  }
}

void Bookmark::save(const std::string& path) const {
  nlohmann::json json = {{"table", table},
                         {"format", format},
                         {"columns", columns},
                         {"rewinds", position.rewinds},
                         {"instant", position.instant},
                         {"rows_of_instant", position.rows_of_instant},
                         {"rows", rows}};
  if (position.rows_read) json["rows_read"] = *position.rows_read;
  const std::string text = json.dump() + "\n";

  // Only the user may read it, since it can hold a relation's rows.
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  if (file == nullptr) throw file_error("create a file beside", path);
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) == 0 && written && std::rename(draft.c_str(), path.c_str()) == 0) return;
  Error failure = file_error("write", path);
  unlink(draft.c_str());
  throw std::move(failure);
}

}  // namespace dsms::client
