#pragma once

#include "runtime/worker/packets.hpp"

namespace dsms::runtime {

// One call of dsms.replay. A file is its own log: after a crash, reading goes on from the checkpoint's place in it.
class Replay {
 public:
  Replay() = default;
  explicit Replay(ReplayRequest request);

  // Returns whether it got anything.
  bool pump(Sequencer& sequencer, Stream& stream);
  bool has_begun() const { return begun_; }
  bool has_ended() const { return ended_; }
  const ReplayResult& result() const { return result_; }
  SourceStatus status(Oid stream) const;

  void persist(engine::Archive& archive) { archive(request_, result_, begun_, ended_, bytes_done_, bytes_total_); }

 private:
  bool is_cancelled(Oid stream);
  void take(Sequencer& sequencer, Stream& stream, const capture::Message& message);
  void begin(Sequencer& sequencer, Stream& stream, const capture::Message& message);
  void end(Sequencer& sequencer, Stream& stream);

  ReplayRequest request_;
  ReplayResult result_;
  std::unique_ptr<capture::Receiver> receiver_;
  bool begun_ = false;
  bool ended_ = false;
  bool has_caller_ = false;  // not after a crash
  bool is_resumed_ = true;   // until the first message
  uint64_t bytes_done_ = 0;
  uint64_t bytes_total_ = 0;
};

}  // namespace dsms::runtime
