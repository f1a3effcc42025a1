// A user's BPF filter. Files and devices both go through it, so it picks the same packets from either.
//
// An expression that does not say `vlan` sees each frame without its tags: `tcp` matches tagged and untagged TCP.
// One that does sees the frame as it was on the wire, as tcpdump does when it reads a file.
#pragma once

#include <pcap/pcap.h>

#include <map>
#include <string>
#include <vector>

#include "capture_worker/decode/frame.hpp"

namespace dsms::capture {

class Filter {
 public:
  explicit Filter(std::string expression);
  Filter(Filter&&) = delete;
  Filter& operator=(Filter&&) = delete;
  ~Filter();

  // Throws SourceError if the expression is not valid on this link type.
  void check(LinkType link) { program(link); }

  // Moves the frames that match to the front, and returns them.
  std::span<Frame> keep_matches(std::span<Frame> frames);

  // Whether it may look further into a packet than the headers.
  bool reads_payload() const;

  // An expression for Linux, which hides a frame's outer tag from filters. It passes at least all that match.
  std::string kernel_expression(LinkType link) const;

 private:
  const bpf_program& program(LinkType link);
  Frame as_filtered(Frame frame);

  std::string expression_;
  bool sees_tags_;
  std::map<LinkType, bpf_program> programs_;
  std::vector<uint8_t> untagged_;
};

}  // namespace dsms::capture
