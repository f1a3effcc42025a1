#pragma once

#include "runtime/sources/packets.hpp"

namespace dsms::runtime {

// Brings the packets of files into a stream. A file is its own log: after a crash, reading goes on from the
// checkpoint's place in it.
class FileReader {
 public:
  // Starts a capture worker if there is none. Returns whether it got any packets. Throws SourceError, and may then be
  // called again.
  bool pump(Sequencer& sequencer, Stream& stream, capture::Task task);
  void close() { receiver_ = nullptr; }
  // Ends the gap of packets that were passed over, if there is one.
  void end_gap(Oid stream, engine::Time time);

  bool has_begun() const { return begun_; }
  bool has_ended() const { return status_.ended; }
  engine::Time read_through() const { return status_.read_through; }
  int64_t packets() const { return packets_; }
  int64_t set_aside() const { return set_aside_; }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  // With its counts filled in.
  SourceStatus describe(SourceStatus source) const;

  void persist(engine::Archive& archive) { archive(status_, begun_, in_gap_, packets_, set_aside_); }

 private:
  void take(Sequencer& sequencer, Stream& stream, const capture::Message& message);
  void begin(Sequencer& sequencer, Stream& stream, engine::Time first);

  std::unique_ptr<capture::Receiver> receiver_;
  capture::SourceStatus status_;
  bool begun_ = false;
  bool in_gap_ = false;
  int64_t packets_ = 0;
  int64_t set_aside_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace dsms::runtime
