// The files that a path or a glob names, in order of their first timestamps.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "capture_worker/source/capture_file.hpp"

namespace dsms::capture {

class FileQueue {
 public:
  // With `follow`, nothing need match yet.
  FileQueue(std::string pattern, bool follow);

  bool empty() const { return waiting_.empty(); }
  uint64_t bytes_waiting() const;
  // Of the first packet of each waiting file.
  std::set<LinkType> link_types() const;

  // Opens the next file. When following, returns nullptr for one that has gone or was read under another name.
  std::unique_ptr<CaptureFile> pop();

  // Queues the files that have begun since the last look.
  void look_for_new_files();

 private:
  // Tells a capture from others even after it has been renamed or compressed, or has overwritten an older one.
  struct FirstPacket {
    engine::Time time;
    size_t hash;
    LinkType link;

    auto operator<=>(const FirstPacket&) const = default;
  };

  struct Entry {
    std::string path;
    uint64_t size = 0;
    int64_t changed = 0;
    std::optional<FirstPacket> first{};
  };

  static std::optional<FirstPacket> first_packet(CaptureFile& file);
  Entry examine(const std::string& path, bool alone) const;
  void scan();

  std::string pattern_;
  bool follow_;
  std::deque<Entry> waiting_;
  std::map<std::string, Entry> examined_;
  std::set<FirstPacket> begun_;
  engine::Duration next_look_ = 0;
};

}  // namespace dsms::capture
