// The files that a path or a glob names, in order of their first timestamps.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "capture_worker/source/capture_file.hpp"

namespace dsms::capture {

class FileQueue {
 public:
  // What following has had to pass over.
  struct Fault {
    std::string message;
    bool loses_packets;
  };

  struct Opened {
    std::unique_ptr<CaptureFile> file;
    FileIdentity identity;
  };

  // With `follow`, nothing need match yet.
  FileQueue(const std::string& path, bool follow);

  // Forgets the files before this one, and returns their size.
  uint64_t go_to(const FilePosition& position);

  bool empty() const { return waiting_.empty(); }
  uint64_t bytes_waiting() const;
  // Of the first packet of each waiting file.
  std::set<LinkType> link_types() const;

  // Opens the next file. When following, there is none if it has gone, or was read under another name.
  Opened pop();

  // Queues the files that have begun since the last look. False if that was too short a while ago to look again.
  bool look_for_new_files();
  std::vector<Fault> take_faults() { return std::exchange(faults_, {}); }

 private:
  struct Entry {
    std::string path;
    uint64_t size = 0;
    int64_t changed = 0;
    std::optional<FileIdentity> identity{};  // once it has a packet
    LinkType link = LinkType::kEthernet;
    std::string fault{};
  };

  static void read_first_packet(CaptureFile& file, Entry& entry);
  Entry examine(const std::string& path, bool alone);
  void scan();
  bool has_begun(const FileIdentity& file) const { return file < oldest_ || begun_.contains(file); }
  void begin(const FileIdentity& file);
  void report_lost(const FileIdentity& file, const std::string& message);

  std::string pattern_;
  bool follow_;
  std::deque<Entry> waiting_;
  std::map<std::string, Entry> examined_;
  std::set<FileIdentity> begun_;
  FileIdentity oldest_;  // earlier files count as begun
  std::vector<Fault> faults_;
  engine::Duration next_look_ = 0;
};

}  // namespace dsms::capture
