#include "capture_worker/buffer.hpp"

#include <atomic>

#include "capture_worker/source/errors.hpp"
#include "pg/background.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/dsm.h>
#include <storage/proc.h>
#include <storage/shm_mq.h>
#include <utils/memutils.h>
}

namespace dsms::capture {

namespace {

// Small enough to stay in the cache. Bursts on a device wait in the kernel's much larger buffer.
constexpr size_t kQueueBytes = size_t{4} << 20;

}  // namespace

// Followed by the queue, and then the task.
struct alignas(16) BufferHeader {
  std::atomic<ColumnSet> wanted;
  std::atomic<bool> stop;
  size_t task_bytes;

  char* queue() { return reinterpret_cast<char*>(this + 1); }
  char* task() { return queue() + kQueueBytes; }
};

std::string helper_path() { return std::string(pkglib_path) + "/stream_dsms_capture"; }

std::unique_ptr<PacketSource> Task::open() const {
  if (kind == SourceKind::kDevice) return open_device({name, filter, helper_path()});
  return open_files({name, filter, speed, kind == SourceKind::kDirectory, from});
}

Receiver::Receiver(const Task& task, ColumnSet wanted) {
  std::string bytes;
  engine::Archive(&bytes).exchange(task);
  segment_ = pg::call(dsm_create, sizeof(BufferHeader) + kQueueBytes + bytes.size(), 0);
  dsm_pin_mapping(segment_);
  header_ = new (dsm_segment_address(segment_)) BufferHeader{wanted, false, bytes.size()};
  bytes.copy(header_->task(), bytes.size());
  shm_mq* queue = shm_mq_create(header_->queue(), kQueueBytes);
  shm_mq_set_receiver(queue, MyProc);
  worker_ =
      pg::start_background_worker("capture worker", "dsms_capture_main", UInt32GetDatum(dsm_segment_handle(segment_)));
  if (worker_ == nullptr) {
    dsm_detach(segment_);
    throw SourceError(sqlstate::kConfigurationLimitExceeded, "no background worker is free to read packets",
                      "Raise max_worker_processes, and restart the server.");
  }
  MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
  queue_ = pg::call(shm_mq_attach, queue, segment_, worker_);
  MemoryContextSwitchTo(previous);
}

Receiver::~Receiver() {
  ask_to_stop();
  shm_mq_detach(queue_);
  dsm_detach(segment_);
  pfree(worker_);
}

void Receiver::want(ColumnSet columns) { header_->wanted = columns; }

void Receiver::ask_to_stop() { header_->stop = true; }

std::optional<Message> Receiver::receive() {
  Size size = 0;
  void* data = nullptr;
  const shm_mq_result result = pg::call(shm_mq_receive, queue_, &size, &data, true);
  if (result == SHM_MQ_WOULD_BLOCK) return std::nullopt;
  if (result == SHM_MQ_DETACHED) throw SourceError(sqlstate::kAdminShutdown, "the capture worker was stopped");
  Message message;
  engine::Archive(std::string_view(static_cast<char*>(data), size))(message);
  if (!message.sqlstate.empty()) throw SourceError(message.sqlstate, message.error, message.hint);
  return message;
}

std::optional<Sender> Sender::attach(Datum segment) {
  dsm_segment* mapping = pg::call(dsm_attach, DatumGetUInt32(segment));
  if (mapping == nullptr) return std::nullopt;
  auto* header = static_cast<BufferHeader*>(dsm_segment_address(mapping));
  auto* queue = reinterpret_cast<shm_mq*>(header->queue());
  shm_mq_set_sender(queue, MyProc);
  return Sender(header, pg::call(shm_mq_attach, queue, mapping, nullptr));
}

Task Sender::task() const {
  return engine::Archive(std::string_view(header_->task(), header_->task_bytes)).exchange(Task());
}

ColumnSet Sender::wanted() const { return header_->wanted; }

bool Sender::asked_to_stop() const { return header_->stop; }

bool Sender::send(Message& message, bool at_once) {
  bytes_.clear();
  engine::Archive archive(&bytes_);
  archive(message);
  return pg::call(shm_mq_send, queue_, bytes_.size(), bytes_.data(), false, at_once) == SHM_MQ_SUCCESS;
}

}  // namespace dsms::capture
