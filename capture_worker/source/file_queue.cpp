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

// A directory stands for all that is in it, whatever characters its name has.
std::string as_glob(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return path;
  std::string pattern;
  for (const char letter : path) {
    if (std::strchr("*?[\\", letter) != nullptr) pattern += '\\';
    pattern += letter;
  }
  return pattern + (path.ends_with('/') ? "*" : "/*");
}

// As "a.pcap" beside "a.pcap.gz". A compressor lets no one read its output until it is about to remove the original.
bool has_original(const std::string& path) {
  const bool is_compressed = path.ends_with(".gz") || path.ends_with(".zst");
  return is_compressed && access(path.substr(0, path.rfind('.')).c_str(), F_OK) == 0;
}

}  // namespace

FileQueue::FileQueue(const std::string& path, bool follow) : pattern_(follow ? as_glob(path) : path), follow_(follow) {
  // A mistyped directory should not be waited for in silence.
  if (follow && path.find_first_of("*?[") == std::string::npos && access(path.c_str(), R_OK) != 0) {
    throw system_error(errno, "follow", path);
  }
  scan();
  if (empty() && !follow_) {
    throw SourceError(sqlstate::kUndefinedFile, fmt::format("no file matches \"{}\"", pattern_),
                      "The path is looked up on the server, not on the client.");
  }
}

uint64_t FileQueue::go_to(const FilePosition& position) {
  const uint64_t bytes = bytes_waiting();
  if (follow_) {
    const auto is_reached = [&](const Entry& entry) {
      return entry.identity == position.file || entry.identity->time > position.file.time;
    };
    for (; !empty() && !is_reached(waiting_.front()); waiting_.pop_front()) begin(*waiting_.front().identity);
    report_lost(position.file, "the capture file that was being read has gone");
  } else {
    if (position.files_before >= waiting_.size() || waiting_[position.files_before].identity != position.file) {
      throw files_changed(pattern_);
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(position.files_before));
  }
  return bytes - bytes_waiting();
}

uint64_t FileQueue::bytes_waiting() const {
  uint64_t bytes = 0;
  for (const Entry& entry : waiting_) bytes += entry.size;
  return bytes;
}

std::set<LinkType> FileQueue::link_types() const {
  std::set<LinkType> links;
  for (const Entry& entry : waiting_) {
    if (entry.identity) links.insert(entry.link);
  }
  return links;
}

void FileQueue::read_first_packet(CaptureFile& file, Entry& entry) {
  while (const auto frames = file.peek()) {
    if (frames->empty()) continue;
    const Frame& frame = frames->front();
    const std::string_view content(reinterpret_cast<const char*>(frame.data), frame.captured);
    entry.identity = {frame.time, std::hash<std::string_view>()(content)};
    entry.link = frame.interface->link;
    return;
  }
}

FileQueue::Entry FileQueue::examine(const std::string& path, bool alone) {
  Entry entry{path};
  const Entry& known = examined_[path];
  const bool is_copy = !known.identity && has_original(path);
  try {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) throw system_error(errno, "open capture file", path);
    entry.size = status.st_size;
    entry.changed = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
    if (known.identity && known.size == entry.size && known.changed == entry.changed) return known;
    CaptureFile file(path);
    read_first_packet(file, entry);
    // Among rotated files, the newest may well be empty.
    if (file.unrecognised() && alone && !follow_) throw not_a_capture(path);
  } catch (const SourceError& error) {
    if (!follow_) throw;
    if (is_copy || error.sqlstate == sqlstate::kUndefinedFile || error.sqlstate == sqlstate::kWrongObjectType)
      return entry;
    entry.fault = error.what();
    if (entry.fault != known.fault) faults_.push_back({entry.fault, entry.fault != not_a_capture(path).what()});
  }
  return entry;
}

void FileQueue::scan() {
  const std::vector<std::string> paths = matching_paths(pattern_);
  std::map<std::string, Entry> examined;
  waiting_.clear();
  for (const std::string& path : paths) {
    const Entry& entry = examined[path] = examine(path, paths.size() == 1);
    if (!follow_ || (entry.identity && !has_begun(*entry.identity))) waiting_.push_back(entry);
  }
  examined_ = std::move(examined);
  std::ranges::sort(waiting_, [](const Entry& left, const Entry& right) {
    const auto start = [](const Entry& entry) { return entry.identity ? entry.identity->time : engine::kNever; };
    if (start(left) != start(right)) return start(left) < start(right);
    return strverscmp(left.path.c_str(), right.path.c_str()) < 0;
  });
}

bool FileQueue::look_for_new_files() {
  // However large the directory is, looking at it takes a small share of the time.
  constexpr int kRestFactor = 20;
  const engine::Duration start = steady_time();
  if (start < next_look_) return false;
  scan();
  next_look_ = start + (steady_time() - start) * kRestFactor;
  return true;
}

void FileQueue::begin(const FileIdentity& file) {
  constexpr size_t kFilesRemembered = 100000;
  begun_.insert(file);
  if (begun_.size() <= kFilesRemembered) return;
  begun_.erase(begun_.begin());
  oldest_ = *begun_.begin();
}

// Unless it is waiting under another name.
void FileQueue::report_lost(const FileIdentity& file, const std::string& message) {
  if (std::ranges::any_of(waiting_, [&](const Entry& entry) { return entry.identity == file; })) return;
  faults_.push_back({message, true});
}

FileQueue::Opened FileQueue::pop() {
  const Entry expected = std::move(waiting_.front());
  const FileIdentity identity = expected.identity.value_or(FileIdentity{});
  waiting_.pop_front();
  if (!follow_) return {std::make_unique<CaptureFile>(expected.path), identity};
  if (has_begun(identity)) return {};
  std::string fault = fmt::format("capture file \"{}\" was overwritten before it was read", expected.path);
  try {
    auto file = std::make_unique<CaptureFile>(expected.path);
    Entry found;
    read_first_packet(*file, found);
    if (found.identity == identity) {
      begin(identity);
      return {std::move(file), identity};
    }
  } catch (const SourceError& error) {
    fault = error.what();
  }
  examined_.erase(expected.path);
  scan();
  report_lost(identity, fault);
  return {};
}

}  // namespace dsms::capture
