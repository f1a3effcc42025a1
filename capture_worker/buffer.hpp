// The in-memory stream buffer: a bounded queue in shared memory, from one capture worker to the query worker.
#pragma once

#include "capture_worker/source/source.hpp"
#include "engine/data/archive.hpp"
#include "pg/postgres.hpp"

struct BackgroundWorkerHandle;
struct dsm_segment;
struct shm_mq_handle;

namespace dsms::capture {

enum class SourceKind : uint8_t { kFile, kDirectory, kDevice };

// Of the program that opens devices for the server.
std::string helper_path();

// What a capture worker is to read.
struct Task {
  SourceKind kind = SourceKind::kFile;
  std::string name;  // a device or a path
  std::string filter;
  std::optional<double> speed{};
  FilePosition from{};

  std::unique_ptr<PacketSource> open() const;
  void persist(engine::Archive& archive) { archive(kind, name, filter, speed, from); }
};

struct Message {
  ColumnSet columns = 0;
  engine::Batch packets;
  SourceStatus status;  // after these packets
  std::vector<std::string> warnings;
  std::string sqlstate;  // of the error that ended the source
  std::string error;
  std::string hint;

  void persist(engine::Archive& archive) { archive(columns, packets, status, warnings, sqlstate, error, hint); }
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
  // The worker ends, but first delivers what a device has seen until now.
  void ask_to_stop();
  // Never waits. Throws SourceError if the worker has failed or died.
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
