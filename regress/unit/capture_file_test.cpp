#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "capture_worker/source/system.hpp"
#include "regress/unit/packet_builder.hpp"
#include "regress/unit/packet_rows.hpp"

namespace dsms::craft {
namespace {

constexpr Pcap kPcap;
constexpr Pcapng kPcapng;

// A packet to port n at second n, for each n.
std::string records(uint16_t first, uint16_t last) {
  std::string content;
  for (uint16_t n = first; n <= last; ++n) content += kPcap.record(udp_frame(n), n);
  return content;
}

std::string pcap(uint16_t first, uint16_t last) { return kPcap.header() + records(first, last); }

Rows ports(int first, int last) {
  Rows rows;
  for (int n = first; n <= last; ++n) rows.push_back(std::to_string(n));
  return rows;
}

class CaptureFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string path(const std::string& name) const { return directory_ + "/" + name; }

  void write(const std::string& name, const std::string& content, std::ios::openmode mode = std::ios::trunc) const {
    std::ofstream(path(name), std::ios::binary | mode) << content;
  }

  capture::PacketSource& open(const std::string& name, const std::string& filter = {}, std::optional<double> speed = {},
                              bool follow = false) {
    source_ = capture::open_files({path(name), filter, speed, follow});
    return *source_;
  }

  Rows read(const std::string& content, const std::string& names = "dst_port", const std::string& filter = {}) {
    write("file", content);
    return read_ready(open("file", filter), names);
  }

  void expect_error(const std::string& content, const std::string& part, const std::string& filter = {}) {
    const std::string error = error_of([&] { read(content, "ts", filter); });
    EXPECT_NE(error.find(part), std::string::npos) << error;
    EXPECT_EQ(error.find("secret"), std::string::npos) << error;
  }

  std::string state_of_opening(const std::string& name, std::optional<double> speed = {}) {
    return error_of([&] { open(name, "", speed); }).substr(0, 5);
  }

  std::string directory_ = testing::TempDir() + "captures.XXXXXX";
  std::unique_ptr<capture::PacketSource> source_;
};

TEST_F(CaptureFiles, PcapInBothByteOrdersAndResolutions) {
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    for (const bool nanoseconds : {false, true}) {
      const Pcap format{101, order, nanoseconds};
      const std::string record = format.record(ipv4(17, udp(9)), 0xf0000000, nanoseconds ? 5999 : 5, 100);
      EXPECT_EQ(read(format.header() + record, "ts wire_len dst_port"), Rows{"4026531840000005 100 9"});
    }
  }
  EXPECT_EQ(read(kPcap.header()), Rows{});
  EXPECT_EQ(source_->take_warnings(), Rows{});
}

TEST_F(CaptureFiles, PcapngWithSectionsInterfacesAndResolutions) {
  constexpr Pcapng kBig{std::endian::big};
  const std::string first = kPcapng.section() + kPcapng.interface(1, kPcapng.option(2, "eth\xff")) +
                            kPcapng.packet(0, 7, udp_frame(1)) + kPcapng.interface(105) +
                            kPcapng.block(5, "statistics") + kPcapng.interface(101, kPcapng.option(9, hex("09"))) +
                            kPcapng.packet(2, 8999, ipv6(17, udp(2)));
  const std::string second = kBig.section() +
                             kBig.interface(1, kBig.option(9, hex("8a")) + kBig.option(14, number(100, 8))) +
                             kBig.packet(0, 1536, udp_frame(3)) + kBig.block(3, number(42, 4) + udp_frame(4));
  EXPECT_EQ(read(first + second, "ts interface dst_port"),
            (Rows{"7 eth\\255 1", "8 - 2", "101500000 - 3", "101500000 - 4"}));
}

TEST_F(CaptureFiles, CompressionIsToldByContent) {
  const std::string content = pcap(1, 9000);
  const std::string front = content.substr(0, 1001);
  const std::string back = content.substr(1001);
  for (const std::string& file : {content, gzip(content), zstd(content), gzip(front) + gzip(back) + hex("0000"),
                                  hex("502a4d18 00000000") + zstd(front) + zstd(back)}) {
    EXPECT_EQ(read(file), ports(1, 9000));
    EXPECT_EQ(source_->take_warnings(), Rows{});
    EXPECT_EQ(source_->status().packets, 9000);
    EXPECT_EQ(source_->status().bytes_done, file.size());
    EXPECT_EQ(source_->status().bytes_total, file.size());
  }
}

TEST_F(CaptureFiles, APacketMayBeLargerThanTheBuffer) {
  EXPECT_EQ(read(pcap(1, 1) + kPcap.record(udp_frame(2) + std::string(500000, 'x')) + records(3, 3)), ports(1, 3));
}

TEST_F(CaptureFiles, ACutOffFileGivesItsWholePacketsAndAWarning) {
  const std::string ng = kPcapng.section() + kPcapng.interface(1) + kPcapng.packet(0, 0, udp_frame(1)) +
                         kPcapng.packet(0, 0, udp_frame(2)) + kPcapng.packet(0, 0, udp_frame(3));
  for (const std::string& file : {pcap(1, 3), ng, gzip(pcap(1, 2)), zstd(pcap(1, 2)) + zstd(records(3, 3))}) {
    EXPECT_EQ(read(file.substr(0, file.size() - 3)), ports(1, 2));
    EXPECT_EQ(source_->take_warnings().size(), 1);
    EXPECT_EQ(source_->take_warnings().size(), 0);
  }
}

TEST_F(CaptureFiles, BadContentIsRefusedWithoutBeingShown) {
  const std::string described = kPcapng.section() + kPcapng.interface(1);
  expect_error("secret text", "is not a capture file");
  expect_error(gzip("secret text"), "is not a capture file");
  expect_error("", "is not a capture file");
  expect_error(Pcap{105}.header(), "link type 105 (IEEE802_11)");
  expect_error(described + kPcapng.interface(999) + kPcapng.packet(1, 0, "secret"), "link type 999");
  expect_error(pcap(1, 2) + "secret secret secret", "a packet's length is impossible");
  expect_error(described + hex("06000000 fcffffff 00000000"), "a block's length is impossible");
  expect_error(described + kPcapng.packet(1, 0, "secret"), "interface is not described");
  expect_error(described + kPcapng.interface(1, kPcapng.option(9, hex("7f"))), "resolution is impossible");
  expect_error(gzip(pcap(1, 2)) + "secret", "cannot be decompressed");
}

TEST_F(CaptureFiles, PacketsBeforeDamageAreDelivered) {
  write("file", pcap(1, 2) + std::string(16, '\xff'));
  EXPECT_EQ(open("file").read(0, 100).size(), 2);
  EXPECT_THROW(source_->read(0, 100), capture::SourceError);
}

TEST_F(CaptureFiles, OnlyRegularFilesAreOpened) {
  ASSERT_EQ(mkfifo(path("fifo").c_str(), 0600), 0);
  EXPECT_EQ(state_of_opening("fifo"), "42809");
  EXPECT_EQ(state_of_opening("."), "42809");
  EXPECT_EQ(state_of_opening("missing"), "58P01");
  EXPECT_EQ(state_of_opening("*.pcap"), "58P01");
}

TEST_F(CaptureFiles, AGlobIsReadInOrderOfTime) {
  write("a", zstd(pcap(5, 6)));
  write("b", pcap(1, 2));
  write("c", "");
  write("d[1]", gzip(pcap(3, 4)));
  EXPECT_EQ(read_ready(open("*"), "dst_port", 1), ports(1, 6));
  EXPECT_EQ(read_ready(open("d[1]"), "dst_port"), ports(3, 4));
}

TEST_F(CaptureFiles, FollowsGrowingRotatedAndCompressedFiles) {
  capture::PacketSource& source = open("*", "", {}, true);
  EXPECT_EQ(read_ready(source, "dst_port"), Rows{});
  const std::string first = pcap(1, 3);
  write("a", first.substr(0, 100));
  EXPECT_EQ(read_rows(source, "dst_port", 1), ports(1, 1));
  write("a", first.substr(100), std::ios::app);
  write("b", pcap(4, 5));
  EXPECT_EQ(read_rows(source, "dst_port", 4), ports(2, 5));
  write("a.gz", gzip(first));
  write("a", pcap(6, 7));
  EXPECT_EQ(read_rows(source, "dst_port", 2), ports(6, 7));
  EXPECT_FALSE(source.status().ended);
  EXPECT_EQ(source.take_warnings(), Rows{});
}

TEST_F(CaptureFiles, ReadingGoesOnFromAnyPosition) {
  write("a", pcap(1, 200));
  write("b", gzip(pcap(201, 400)));
  for (const bool follow : {false, true}) {
    for (const int count : {1, 130, 200, 201, 400}) {
      const std::string filter = "not port 300";
      Rows rows = rows_of(open("*", filter, {}, follow).read(column_set("dst_port"), count), "dst_port");
      const auto rest = capture::open_files({path("*"), filter, {}, follow, source_->status().position});
      for (const std::string& row : read_rows(*rest, "dst_port", 399 - rows.size())) rows.push_back(row);
      EXPECT_EQ(read_ready(*rest, "dst_port"), Rows{});
      rows.insert(rows.begin() + 299, "300");
      EXPECT_EQ(rows, ports(1, 400)) << count;
      EXPECT_EQ(rest->status().bytes_done, rest->status().bytes_total);
      EXPECT_EQ(rest->take_warnings(), Rows{});
    }
  }
}

TEST_F(CaptureFiles, AChangedFileIsNoticedWhenReadingGoesOn) {
  write("a", pcap(1, 9));
  open("*").read(0, 5);
  const auto go_on = [&](bool follow) {
    return capture::open_files({path("*"), "", {}, follow, source_->status().position});
  };
  for (const std::string& content : {pcap(1, 3), pcap(11, 19)}) {
    write("a", content);
    EXPECT_EQ(error_of([&] { read_ready(*go_on(false), "ts"); }).substr(0, 5), "55000");
  }
  const auto follower = go_on(true);
  EXPECT_EQ(read_rows(*follower, "dst_port", 9), ports(11, 19));
  EXPECT_EQ(follower->status().skips, 1);
}

TEST_F(CaptureFiles, FollowingADirectoryPassesOverWhatItCannotRead) {
  write("notes", "not a capture");
  std::filesystem::create_directory(path("folder"));
  write("a", pcap(1, 2) + std::string(16, '\xff'));
  write("b", pcap(3, 4) + "cut");
  write("c", pcap(5, 6));
  write("d", pcap(7, 8));
  capture::PacketSource& source = open("", "", {}, true);
  write("c", pcap(9, 10));
  const engine::Time written = capture::time_of_day();
  EXPECT_EQ(read_until(source, "dst_port", [&](size_t) { return source.status().read_through >= written; }),
            (Rows{"1", "2", "3", "4", "7", "8", "9", "10"}));
  EXPECT_EQ(source.status().skips, 3);
  EXPECT_EQ(source.take_warnings().size(), 4);
  EXPECT_EQ(error_of([&] { open("missing", "", {}, true); }).substr(0, 5), "58P01");
}

TEST_F(CaptureFiles, SpeedHoldsPacketsBack) {
  write("file", pcap(1, 1) + records(60000, 60000));
  EXPECT_EQ(read_ready(open("file", "", 1), "dst_port"), ports(1, 1));
  EXPECT_FALSE(source_->status().ended);
  EXPECT_EQ(read_rows(open("file", "", 1e7), "dst_port", 2), (Rows{"1", "60000"}));
  for (const double speed : {0.0, -1.0, std::nan("")}) EXPECT_EQ(state_of_opening("file", speed), "22023");
}

TEST_F(CaptureFiles, FiltersSeeThroughLoopbackHeadersAndAreChecked) {
  constexpr Pcap kLoopback{0};
  const std::string file = kLoopback.header() + kLoopback.record(hex("1e000000") + ipv6(6, tcp(1))) +
                           kLoopback.record(hex("02000000") + ipv4(6, tcp(2)));
  EXPECT_EQ(read(file, "dst_port", "ip6 and tcp"), ports(1, 1));
  EXPECT_EQ(read(pcap(1, 9000), "dst_port", "dst port 8999"), ports(8999, 8999));
  expect_error(kPcap.header(), "42601: invalid capture filter", "tcp and");
  expect_error(pcap(1, 1), "0A000", "inbound");
  expect_error(pcap(1, 1), "54000", std::string(20000, '('));
}

}  // namespace
}  // namespace dsms::craft
