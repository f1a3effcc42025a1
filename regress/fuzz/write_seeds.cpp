// write_seeds DIRECTORY: valid inputs for each fuzzer to start from.
#include <filesystem>
#include <fstream>

#include "regress/unit/packet_builder.hpp"

using namespace dsms::craft;

namespace {

void write_all(const std::filesystem::path& directory, const std::vector<std::string>& seeds) {
  std::filesystem::create_directories(directory);
  for (size_t i = 0; i < seeds.size(); ++i) std::ofstream(directory / std::to_string(i), std::ios::binary) << seeds[i];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path corpus = argv[1];
  const std::vector<std::string> frames = {
      udp_frame(53, dns_query({"example", "org"})),
      ethernet(0x8100,
               tag(5, 0x0800, ipv4(6, tcp(443, client_hello("example.org"), hex("020405b4")), 0, hex("94040000")))),
      ethernet(0x8847, hex("00002140") + ipv6(0, hex("2c00 000000000000 1100 0001 00000001") + udp(9))),
      ethernet(0x8864, hex("1100 0001 001e 0021") + ipv4(1, hex("0800 0000"))),
  };
  const Pcapng format;
  std::string pcap = Pcap().header();
  std::string pcapng = format.section() + format.interface(1, format.option(2, "eth0") + format.option(9, hex("09")) +
                                                                  format.option(14, number(1, 8)));
  std::vector<std::string> with_link_type;
  for (const std::string& frame : frames) {
    with_link_type.push_back('\0' + frame);
    pcap += Pcap().record(frame);
    pcapng += format.packet(0, 1, frame);
  }
  write_all(corpus / "decoder", with_link_type);
  write_all(corpus / "file", {pcap, pcapng, gzip(pcap), zstd(pcapng)});
}
