// Where packets come from. Nothing here blocks, so the caller can always answer signals.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "capture_worker/decode/columns.hpp"
#include "engine/data/batch.hpp"
#include "engine/data/time.hpp"

namespace dsms::capture {

// A fault of the user's file, device, filter or rights, worded as PostgreSQL's errors are.
class SourceError : public std::runtime_error {
 public:
  SourceError(std::string code, const std::string& message, std::string advice = {})
      : std::runtime_error(message), sqlstate(std::move(code)), hint(std::move(advice)) {}

  std::string sqlstate;
  std::string hint;
};

// Tells a capture from others by its first packet, even after it has been renamed or compressed.
struct FileIdentity {
  engine::Time time = engine::kBeginning;
  uint64_t hash = 0;

  auto operator<=>(const FileIdentity&) const = default;
};

// Where reading can go on from: after so many frames of a file, filtered out or not.
struct FilePosition {
  FileIdentity file;
  uint64_t files_before = 0;
  uint64_t frames = 0;
};

struct SourceStatus {
  uint64_t packets = 0;
  bool ended = false;
  // All that had come by this time of day has been read, except for what the kernel holds back for kKernelDelay.
  engine::Time read_through = engine::kBeginning;

  // Of a device
  uint64_t dropped = 0;  // by the kernel, and up to date with `read_through`
  bool down = false;
  bool keeps_names = false;  // the snap length is enough for the columns that come from payloads

  // Of files
  uint64_t bytes_done = 0;
  uint64_t bytes_total = 0;
  FilePosition position;
  uint64_t skips = 0;  // how often packets had to be passed over while following; each ends a batch
};

constexpr engine::Duration kKernelDelay = 100 * engine::kMillisecond;

// What to wait for when `read` has given nothing.
struct Wait {
  int descriptor = -1;
  engine::Duration at_most = 0;
};

class PacketSource {
 public:
  virtual ~PacketSource() = default;

  // At most `limit` packets, which may be none. The batch has `ts`, then the other wanted columns in their order.
  virtual engine::Batch read(ColumnSet wanted, size_t limit) = 0;
  virtual Wait wait() const = 0;
  // Up to date when it is called, which may cost a system call.
  virtual SourceStatus status() = 0;
  // Faults that did not stop the reading, such as a file cut off mid-packet. Each is returned once.
  virtual std::vector<std::string> take_warnings() = 0;
};

struct FileOptions {
  std::string path;  // a file or a glob; with `follow`, also a directory
  std::string filter;
  std::optional<double> speed;
  bool follow = false;  // waits for the last file to grow and for new ones to match, and passes over bad ones
  FilePosition from{};
};

struct DeviceOptions {
  std::string device;
  std::string filter;
  std::string helper;  // the program that opens the device if this process may not
};

struct Obstacle {
  std::string problem;
  std::string remedy;
};

// What would keep this process from opening devices, itself or through `helper`. Nothing is captured to find out.
std::optional<Obstacle> capture_obstacle(const std::string& helper);

// These throw SourceError, as `read` does.
std::unique_ptr<PacketSource> open_files(const FileOptions& options);
std::unique_ptr<PacketSource> open_device(const DeviceOptions& options);

}  // namespace dsms::capture
