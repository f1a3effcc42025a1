// send_packets DEVICE FILE ROUNDS
//
// Sends the captured bytes of a file's frames on a device, as fast as it can, and prints how many frames it sent.
#include <fmt/core.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "capture_worker/source/capture_file.hpp"
#include "capture_worker/source/errors.hpp"

namespace dsms::capture {

namespace {

std::vector<std::string> frames_of(const std::string& path) {
  std::vector<std::string> all;
  CaptureFile file(path);
  while (const auto frames = file.peek()) {
    for (const Frame& frame : *frames) all.emplace_back(reinterpret_cast<const char*>(frame.data), frame.captured);
    file.skip(frames->size());
  }
  return all;
}

Descriptor open_sender(const char* device) {
  Descriptor sender(socket(AF_PACKET, SOCK_RAW, 0));
  sockaddr_ll address{};
  address.sll_family = AF_PACKET;
  address.sll_ifindex = static_cast<int>(if_nametoindex(device));
  const int on = 1;
  if (sender.get() < 0 || bind(sender.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      setsockopt(sender.get(), SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof on) != 0) {
    throw system_error(errno, "send on device", device);
  }
  return sender;
}

uint64_t send_all(const char* device, std::vector<std::string> frames, uint64_t rounds) {
  constexpr size_t kFramesPerCall = 256;
  const Descriptor sender = open_sender(device);
  std::vector<iovec> parts(frames.size());
  std::vector<mmsghdr> messages(frames.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    parts[i] = {frames[i].data(), frames[i].size()};
    messages[i].msg_hdr.msg_iov = &parts[i];
    messages[i].msg_hdr.msg_iovlen = 1;
  }
  uint64_t sent = 0;
  while (sent < rounds * frames.size()) {
    const size_t next = sent % frames.size();
    const int count = sendmmsg(sender.get(), &messages[next], std::min(kFramesPerCall, frames.size() - next), 0);
    if (count < 0) throw system_error(errno, "send on device", device);
    sent += count;
  }
  return sent;
}

}  // namespace

}  // namespace dsms::capture

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: send_packets DEVICE FILE ROUNDS");
  fmt::print("{}\n", dsms::capture::send_all(argv[1], dsms::capture::frames_of(argv[2]), std::stoul(argv[3])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
