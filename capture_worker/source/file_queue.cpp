#include "capture_worker/source/file_queue.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "capture_worker/source/errors.hpp"

namespace dsms::capture {

namespace {

std::vector<std::string> matching_paths(const std::string& pattern) {
  const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
  if (!is_glob || access(pattern.c_str(), F_OK) == 0) return {pattern};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  const auto is_fatal = [](const char* /*directory*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const int result = glob(pattern.c_str(), GLOB_NOSORT, is_fatal, &found);
  if (result != 0 && result != GLOB_NOMATCH) throw system_error(errno, "list the files of", pattern);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

bool is_missing_file(const SourceError& error) { return error.sqlstate == sqlstate::kUndefinedFile; }

}  // namespace

FileQueue::FileQueue(std::string pattern, bool follow) : pattern_(std::move(pattern)), follow_(follow) {
  scan();
  if (empty() && !follow_) {
    throw SourceError(sqlstate::kUndefinedFile, fmt::format("no file matches \"{}\"", pattern_),
                      "The path is looked up on the server, not on the client.");
  }
}

uint64_t FileQueue::bytes_waiting() const {
  uint64_t bytes = 0;
  for (const Entry& entry : waiting_) bytes += entry.size;
  return bytes;
}

std::set<LinkType> FileQueue::link_types() const {
  std::set<LinkType> links;
  for (const Entry& entry : waiting_) {
    if (entry.first) links.insert(entry.first->link);
  }
  return links;
}

std::optional<FileQueue::FirstPacket> FileQueue::first_packet(CaptureFile& file) {
  while (const auto frames = file.peek()) {
    if (frames->empty()) continue;
    const Frame& frame = frames->front();
    const std::string_view content(reinterpret_cast<const char*>(frame.data), frame.captured);
    return FirstPacket{frame.time, std::hash<std::string_view>()(content), frame.interface->link};
  }
  return std::nullopt;
}

FileQueue::Entry FileQueue::examine(const std::string& path, bool alone) const {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw system_error(errno, "open capture file", path);
  Entry entry{path, static_cast<uint64_t>(status.st_size),
              status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
  const auto known = examined_.find(path);
  if (known != examined_.end() && known->second.size == entry.size && known->second.changed == entry.changed) {
    return known->second;
  }
  CaptureFile file(path);
  entry.first = first_packet(file);
  // Among rotated files, the newest may well be empty.
  if (file.unrecognised() && alone && !follow_) throw not_a_capture(path);
  return entry;
}

void FileQueue::scan() {
  const std::vector<std::string> paths = matching_paths(pattern_);
  std::map<std::string, Entry> examined;
  for (const std::string& path : paths) {
    try {
      const Entry& entry = examined[path] = examine(path, paths.size() == 1);
      if (!follow_ || (entry.first && !begun_.contains(*entry.first))) waiting_.push_back(entry);
    } catch (const SourceError& error) {
      if (!follow_ || !is_missing_file(error)) throw;
    }
  }
  examined_ = std::move(examined);
  std::ranges::sort(waiting_, [](const Entry& left, const Entry& right) {
    const auto start = [](const Entry& entry) { return entry.first ? entry.first->time : engine::kNever; };
    if (start(left) != start(right)) return start(left) < start(right);
    return strverscmp(left.path.c_str(), right.path.c_str()) < 0;
  });
}

void FileQueue::look_for_new_files() {
  // However large the directory is, looking at it takes a small share of the time.
  constexpr int kRestFactor = 20;
  const engine::Duration start = steady_time();
  if (!empty() || start < next_look_) return;
  scan();
  next_look_ = start + (steady_time() - start) * kRestFactor;
}

std::unique_ptr<CaptureFile> FileQueue::pop() {
  const std::string path = std::move(waiting_.front().path);
  waiting_.pop_front();
  if (!follow_) return std::make_unique<CaptureFile>(path);
  try {
    auto file = std::make_unique<CaptureFile>(path);
    const std::optional<FirstPacket> first = first_packet(*file);
    if (first && begun_.insert(*first).second) return file;
  } catch (const SourceError& error) {
    if (!is_missing_file(error)) throw;
    // It may have been renamed, and should keep its place in the order.
    waiting_.clear();
    scan();
  }
  return nullptr;
}

}  // namespace dsms::capture
