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

struct SourceStatus {
  uint64_t packets = 0;
  uint64_t dropped = 0;  // by the kernel
  uint64_t bytes_done = 0;
  uint64_t bytes_total = 0;  // of all files; 0 for a device
  bool ended = false;
  bool down = false;    // the device is gone, and will be opened again when it is back
  std::string reading;  // the current file, or the device
};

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
  std::string path;  // a file or a glob
  std::string filter;
  std::optional<double> speed;
  bool follow = false;  // waits for the last file to grow, and for new ones to match
};

struct DeviceOptions {
  std::string device;
  std::string filter;
  std::string helper;  // the program that opens the device if this process may not
};

// These throw SourceError, as `read` does.
std::unique_ptr<PacketSource> open_files(const FileOptions& options);
std::unique_ptr<PacketSource> open_device(const DeviceOptions& options);

}  // namespace dsms::capture
