// make_trace PACKETS SECONDS [SEED] > trace.pcap
// make_trace sample > sample.pcap
//
// Writes the headers of a campus's traffic, starting at 2026-01-01 08:00 UTC. Department d, from 1 to 16, has the
// networks 10.d.0.0/16 and fd00:d::/32. The same arguments give the same file. The sample is the small trace that
// is installed with the extension, and has a port scan and a SYN flood in it.
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr uint64_t kMillion = 1'000'000;
constexpr uint64_t kStart = 1'767'254'400 * kMillion;
constexpr uint32_t kDepartments = 16;

struct Trace {
  uint64_t packets;
  uint64_t seconds;
  uint64_t seed;
  size_t open_connections = 500;
  bool has_attacks = false;
};

constexpr Trace kSample = {30'000, 300, 1, 20, true};

enum Flags : uint8_t { kFin = 1, kSyn = 2, kReset = 4, kPush = 8, kAck = 16 };

struct Service {
  uint16_t port;
  bool tcp;
  uint32_t usual_packets;
  uint32_t reply_size;
};

// The most popular come first.
constexpr auto kServices = std::to_array<Service>({
    {443, true, 30, 1400},
    {53, false, 1, 120},
    {443, false, 30, 1250},
    {80, true, 15, 1400},
    {22, true, 60, 200},
    {993, true, 12, 900},
    {123, false, 1, 48},
    {5432, true, 40, 500},
    {25, true, 10, 60},
});

// Only the generator's raw output is the same in every standard library, so no distribution is used.
class Dice {
 public:
  explicit Dice(uint64_t seed) : generator_(seed) {}

  uint32_t below(uint64_t bound) { return generator_() % bound; }
  bool one_in(uint32_t count) { return below(count) == 0; }
  uint32_t mostly_small(uint32_t bound) { return below(below(bound) + 1); }

  // Doubles with probability one third each time, so a few connections carry most of the traffic.
  uint32_t heavy_tailed(uint32_t usual) {
    uint32_t value = 1 + below(2 * usual);
    while (value < kMillion && one_in(3)) value *= 2;
    return value;
  }

 private:
  std::mt19937_64 generator_;
};

class Output {
 public:
  template <size_t Width>
  Output& put(uint64_t value) {
    for (size_t i = Width; i-- > 0;) bytes_ += static_cast<char>(value >> (8 * i));
    return *this;
  }

  bool flush() {
    const bool written = std::fwrite(bytes_.data(), 1, bytes_.size(), stdout) == bytes_.size();
    bytes_.clear();
    return written;
  }

 private:
  std::string bytes_;
};

struct Peer {
  uint32_t ipv4;
  uint64_t ipv6_network;
  uint16_t port;
  uint8_t ttl;
  uint32_t sequence;
};

class Connection {
 public:
  explicit Connection(Dice& dice) : service_(kServices[dice.mostly_small(kServices.size())]), ipv6_(dice.one_in(6)) {
    const uint32_t department = 1 + dice.mostly_small(kDepartments);
    // The department's number is written in decimal digits in both of its networks.
    const uint64_t group = department / 10 * 16 + department % 10;
    peers_[kClient] = {10U << 24 | department << 16 | (1 + dice.mostly_small(1000)), 0xfd00ULL << 48 | group << 32,
                       static_cast<uint16_t>(32768 + dice.below(28000)), 63, dice.below(1ULL << 32)};
    peers_[kServer] = {0xc6120001 + dice.mostly_small(20000), 0x20010db8ULL << 32, service_.port, 54,
                       dice.below(1ULL << 32)};
    data_left_ = service_.usual_packets == 1 ? 2 : dice.heavy_tailed(service_.usual_packets);
    if (!service_.tcp) stage_ = Stage::kData;
  }

  // One whose next packet is its SYN.
  static Connection attempt(uint32_t client, uint32_t server, uint16_t port, Dice& dice) {
    Connection connection(dice);
    connection.service_.tcp = true;
    connection.ipv6_ = false;
    connection.stage_ = Stage::kNew;
    connection.peers_[kClient].ipv4 = client;
    connection.peers_[kServer].ipv4 = server;
    connection.peers_[kServer].port = port;
    return connection;
  }

  bool closed() const { return stage_ == Stage::kClosed; }

  void write_packet(uint64_t time, Dice& dice, Output& output) {
    const Packet packet = next_packet(dice);
    Peer& from = peers_[packet.sender];
    const Peer& to = peers_[1 - packet.sender];
    const uint32_t transport_len = service_.tcp ? 20 : 8;
    const uint32_t captured = 14 + (ipv6_ ? 40 : 20) + transport_len;
    output.put<4>(time / kMillion).put<4>(time % kMillion).put<4>(captured).put<4>(captured + packet.payload);
    output.put<6>(0x020000000002 - packet.sender).put<6>(0x020000000001 + packet.sender);
    write_ip(from, to, transport_len + packet.payload, output);
    output.put<2>(from.port).put<2>(to.port);
    if (service_.tcp) {
      output.put<4>(from.sequence).put<4>((packet.flags & kAck) != 0 ? to.sequence : 0);
      output.put<1>(0x50).put<1>(packet.flags).put<2>(64240).put<4>(0);
      from.sequence += packet.payload + ((packet.flags & (kSyn | kFin)) != 0 ? 1 : 0);
    } else {
      output.put<2>(transport_len + packet.payload).put<2>(0);
    }
  }

 private:
  enum Side { kClient, kServer };
  enum class Stage { kNew, kSynSent, kAccepted, kData, kFinished, kClientClosed, kServerClosed, kClosed };

  struct Packet {
    Side sender;
    uint8_t flags;
    uint32_t payload = 0;
  };

  Packet step(Stage next, Packet packet) {
    stage_ = next;
    return packet;
  }

  Packet next_packet(Dice& dice) {
    switch (stage_) {
      case Stage::kNew: return step(dice.one_in(40) ? Stage::kClosed : Stage::kSynSent, {kClient, kSyn});
      case Stage::kSynSent: return step(Stage::kAccepted, {kServer, kSyn | kAck});
      case Stage::kAccepted: return step(Stage::kData, {kClient, kAck});
      case Stage::kData: return data_packet(dice);
      case Stage::kFinished:
        if (dice.one_in(10)) return step(Stage::kClosed, {kClient, kReset | kAck});
        return step(Stage::kClientClosed, {kClient, kFin | kAck});
      case Stage::kClientClosed: return step(Stage::kServerClosed, {kServer, kFin | kAck});
      default: return step(Stage::kClosed, {kClient, kAck});
    }
  }

  Packet data_packet(Dice& dice) {
    if (--data_left_ == 0) stage_ = service_.tcp ? Stage::kFinished : Stage::kClosed;
    const bool request = !asked_ || (data_left_ > 0 && dice.one_in(8));
    asked_ = true;
    if (request) return {kClient, kPush | kAck, 30 + dice.below(service_.reply_size / 3)};
    if (service_.tcp && dice.one_in(3)) return {kClient, kAck};
    return {kServer, kAck, service_.reply_size};
  }

  void write_ip(const Peer& from, const Peer& to, uint32_t segment_len, Output& output) const {
    const uint8_t protocol = service_.tcp ? 6 : 17;
    if (ipv6_) {
      output.put<2>(0x86dd).put<4>(6U << 28).put<2>(segment_len).put<1>(protocol).put<1>(from.ttl);
      for (const Peer* peer : {&from, &to}) output.put<8>(peer->ipv6_network).put<8>(peer->ipv4 & 0xffff);
    } else {
      output.put<2>(0x0800).put<2>(0x4500).put<2>(20 + segment_len).put<2>(0).put<2>(0x4000);
      output.put<1>(from.ttl).put<1>(protocol).put<2>(0).put<4>(from.ipv4).put<4>(to.ipv4);
    }
  }

  Service service_;
  bool ipv6_;
  std::array<Peer, 2> peers_{};
  Stage stage_ = Stage::kNew;
  uint32_t data_left_ = 0;
  bool asked_ = false;
};

// 0 unless the text is a positive 32-bit number.
uint64_t parse(std::string_view text) {
  uint32_t value = 0;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end() ? value : 0;
}

// The SYN, if any, that takes the place of the sample's packet `n`. Each attack lasts ten seconds.
std::optional<Connection> attack(uint64_t n, Dice& dice) {
  constexpr uint64_t kPerSecond = kSample.packets / kSample.seconds;
  const uint64_t second = n / kPerSecond;
  // From 08:02:00, 203.0.113.66 tries the ports 1 to 200 of 10.1.0.80.
  if (second >= 120 && second < 130 && n % 5 == 0) {
    return Connection::attempt(0xcb007142, 0x0a010050, 1 + (n - 120 * kPerSecond) / 5, dice);
  }
  // From 08:03:30, addresses in 100.64.0.0/16 flood port 443 of 10.2.0.80.
  if (second >= 210 && second < 220 && n % 2 == 0) {
    return Connection::attempt(0x64400000 + dice.below(1 << 16), 0x0a020050, 443, dice);
  }
  return std::nullopt;
}

std::optional<Trace> trace_of(const std::vector<std::string_view>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "sample") return kSample;
  if (arguments.size() < 2 || arguments.size() > 3) return std::nullopt;
  const Trace trace = {parse(arguments[0]), parse(arguments[1]), arguments.size() == 3 ? parse(arguments[2]) : 1};
  return trace.packets == 0 || trace.seconds == 0 || trace.seed == 0 ? std::nullopt : std::optional(trace);
}

void write_trace(const Trace& trace) {
  Dice dice(trace.seed);
  std::vector<Connection> connections;
  while (connections.size() < trace.open_connections) connections.emplace_back(dice);

  Output output;
  output.put<4>(0xa1b2c3d4).put<2>(2).put<2>(4).put<8>(0).put<4>(128).put<4>(1);
  for (uint64_t n = 0; n < trace.packets; ++n) {
    std::optional<Connection> attempt = trace.has_attacks ? attack(n, dice) : std::nullopt;
    Connection& connection = attempt ? *attempt : connections[dice.below(connections.size())];
    const auto elapsed = static_cast<unsigned __int128>(n) * trace.seconds * kMillion / trace.packets;
    connection.write_packet(kStart + static_cast<uint64_t>(elapsed), dice, output);
    if (connection.closed()) connection = Connection(dice);
    if (!output.flush()) break;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<Trace> trace = trace_of({argv + 1, argv + argc});
  if (!trace) {
    std::fputs(
        "usage: make_trace PACKETS SECONDS [SEED] > trace.pcap\n       make_trace sample > sample.pcap\n"
        "The numbers are positive and whole.\n",
        stderr);
    return 2;
  }
  write_trace(*trace);
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return 0;
  std::perror("make_trace");
  return 1;
}
