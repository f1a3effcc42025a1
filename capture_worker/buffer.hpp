// The in-memory stream buffer: a bounded queue in shared memory, from one capture worker to the query worker.
#pragma once

#include "capture_worker/source/source.hpp"
#include "engine/data/archive.hpp"
#include "pg/postgres.hpp"

struct BackgroundWorkerHandle;
struct dsm_segment;
struct shm_mq_handle;

namespace dsms::capture {

// What a capture worker is to read.
struct Task {
  bool is_live = false;
  std::string name;  // a device, or the path of files
  std::string filter;
  std::optional<double> speed;
  uint64_t skip = 0;  // packets that an earlier worker has delivered

  std::unique_ptr<PacketSource> open() const;
  void persist(engine::Archive& archive) { archive(is_live, name, filter, speed, skip); }
};

struct Message {
  ColumnSet columns = 0;
  engine::Batch packets;
  engine::Time read_through = engine::kBeginning;  // on a device, no earlier packet is still waiting
  SourceStatus status;
  std::vector<std::string> warnings;
  std::string sqlstate;  // of the error that ended the source
  std::string error;
  std::string hint;

  void persist(engine::Archive& archive) {
    archive(columns, packets, read_through, status.packets, status.dropped, status.bytes_done, status.bytes_total,
            status.ended, status.down, warnings, sqlstate, error, hint);
  }
};

struct BufferHeader;

// The query worker's end. The capture worker exits when it finds that this has gone.
class Receiver {
 public:
  Receiver(const Task& task, ColumnSet wanted);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver();

  void want(ColumnSet columns);
  // The worker delivers what a device has seen until now, and ends.
  void ask_to_stop();
  // Never waits. A worker that has died gives a message with an error.
  std::optional<Message> receive();

 private:
  dsm_segment* segment_;
  BufferHeader* header_;
  shm_mq_handle* queue_;
  BackgroundWorkerHandle* worker_;
};

// The capture worker's end.
class Sender {
 public:
  // Nothing if the receiver has gone already.
  static std::optional<Sender> attach(Datum segment);

  Task task() const;
  ColumnSet wanted() const;
  bool asked_to_stop() const;
  // Waits for room. Without `at_once`, the receiver is woken only as the queue fills. False if it has gone.
  bool send(Message& message, bool at_once);

 private:
  Sender(BufferHeader* header, shm_mq_handle* queue) : header_(header), queue_(queue) {}

  BufferHeader* header_;
  shm_mq_handle* queue_;
  std::string bytes_;
};

}  // namespace dsms::capture
