// hand_written load|flows FILE
//
// Two workloads as loops made for one kind of file, which store nothing: the limit that the extension is measured
// against. Prints the number of result rows and the sum of their last column.
#include <fmt/core.h>

#include <deque>
#include <numeric>
#include <utility>

#include "bench/trace_reader.hpp"

namespace dsms::bench {

namespace {

struct Answer {
  uint64_t rows = 0;
  uint64_t total = 0;
};

// Gives each packet to add(), and calls close() at the end of each period that has any.
template <uint32_t Seconds, class Add, class Close>
void tumble(const std::string& path, Add add, Close close) {
  uint32_t open = 0;
  for_each_packet(path, [&](const Packet& packet) {
    if (const uint32_t period = packet.second() / Seconds; period != open && std::exchange(open, period) != 0) close();
    add(packet);
  });
  close();
}

Answer load(const std::string& path) {
  Answer answer;
  std::deque<uint64_t> seconds;
  uint64_t bytes = 0;
  const auto close = [&] {
    seconds.push_back(std::exchange(bytes, 0));
    if (seconds.size() > 10) seconds.pop_front();
    ++answer.rows;
    answer.total += std::reduce(seconds.begin(), seconds.end()) / seconds.size();
  };
  tumble<1>(
      path, [&](const Packet& packet) { bytes += packet.ip_len(); }, close);
  return answer;
}

// Open addressing, with the flows themselves kept dense.
class FlowTable {
 public:
  void add(const Packet& packet) {
    const Key key{packet.src(), packet.dst(),
                  uint64_t{packet.protocol()} << 32 | packet.src_port() << 16 | packet.dst_port()};
    uint32_t& slot = slot_of(key);
    if (slot == kFree) {
      slot = flows_.size();
      flows_.push_back({key});
    }
    ++flows_[slot].packets;
    flows_[slot].bytes += packet.ip_len();
    if (2 * flows_.size() > slots_.size()) grow();
  }

  void drain(Answer& answer) {
    answer.rows += flows_.size();
    for (const Flow& flow : flows_) answer.total += flow.bytes;
    flows_.clear();
    slots_.assign(slots_.size(), kFree);
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Key {
    Address src, dst;
    uint64_t ports;
  };

  struct Flow {
    Key key;
    uint64_t packets = 0;
    uint64_t bytes = 0;
  };

  uint32_t& slot_of(const Key& key) {
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    const uint64_t mixed = (key.src[0] ^ key.src[1]) * kOdd + (key.dst[0] ^ key.dst[1]) + key.ports;
    for (size_t i = (mixed ^ mixed >> 32) * kOdd >> 32;; ++i) {
      uint32_t& slot = slots_[i & (slots_.size() - 1)];
      if (slot == kFree || std::memcmp(&flows_[slot].key, &key, sizeof key) == 0) return slot;
    }
  }

  void grow() {
    slots_.assign(2 * slots_.size(), kFree);
    for (uint32_t i = 0; i < flows_.size(); ++i) slot_of(flows_[i].key) = i;
  }

  std::vector<Flow> flows_;
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(1024, kFree);
};

Answer flows(const std::string& path) {
  Answer answer;
  FlowTable table;
  tumble<60>(
      path, [&](const Packet& packet) { table.add(packet); }, [&] { table.drain(answer); });
  return answer;
}

}  // namespace

}  // namespace dsms::bench

int main(int argc, char** argv) try {
  const std::string_view name = argc == 3 ? argv[1] : "";
  if (name != "load" && name != "flows") throw std::invalid_argument("usage: hand_written load|flows FILE");
  const auto answer = name == "load" ? dsms::bench::load(argv[2]) : dsms::bench::flows(argv[2]);
  fmt::print("{} {}\n", answer.rows, answer.total);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
