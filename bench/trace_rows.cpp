// trace_rows FILE
//
// Prints the packets of a file from make_trace as text for COPY: ts, src, dst, src_port, dst_port, protocol, ip_len,
// payload_len, seq_num, ack_num, syn, ack.
#include <arpa/inet.h>
#include <fmt/compile.h>

#include <cstdio>
#include <ctime>

#include "bench/trace_reader.hpp"

namespace dsms::bench {

namespace {

std::string text_of(const Address& address, bool is_ipv6) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (is_ipv6) return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
  // Several times as quick as inet_ntop().
  const uint32_t host = be32toh(address[0]);
  return fmt::format(FMT_COMPILE("{}.{}.{}.{}"), host >> 24, host >> 16 & 255, host >> 8 & 255, host & 255);
}

void print_rows(const std::string& path) {
  std::time_t second = 0;
  std::array<char, 32> date{};
  fmt::memory_buffer row;
  for_each_packet(path, [&](const Packet& p) {
    if (p.second() != second) {
      second = p.second();
      std::strftime(date.data(), date.size(), "%F %T", std::gmtime(&second));
    }
    row.clear();
    fmt::format_to(fmt::appender(row), FMT_COMPILE("{}.{:06}+00\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t"), date.data(),
                   p.microsecond(), text_of(p.src(), p.is_ipv6()), text_of(p.dst(), p.is_ipv6()), p.src_port(),
                   p.dst_port(), p.protocol(), p.ip_len(), p.payload_len());
    if (p.is_tcp()) {
      fmt::format_to(fmt::appender(row), FMT_COMPILE("{}\t{}\t{}\t{}\n"), p.seq_num(), p.ack_num(), p.syn(), p.ack());
    } else {
      row.append(std::string_view("\\N\t\\N\t\\N\t\\N\n"));
    }
    if (std::fwrite(row.data(), row.size(), 1, stdout) != 1) throw std::runtime_error("cannot write the rows");
  });
}

}  // namespace

}  // namespace dsms::bench

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: trace_rows FILE");
  dsms::bench::print_rows(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
