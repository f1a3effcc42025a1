#include "capture_worker/decode/columns.hpp"

#include <algorithm>
#include <array>

#include "capture_worker/decode/decoder.hpp"
#include "capture_worker/decode/fields.hpp"

namespace dsms::capture {

namespace {

using engine::Bool;
using engine::Column;
using engine::Storage;

template <auto Field>
constexpr bool kReadsHeaders = std::is_invocable_v<decltype(Field), const Headers&>;

template <auto Field>
const auto* inputs(const Block& block) {
  if constexpr (kReadsHeaders<Field>) {
    return block.headers;
  } else {
    return block.frames.data();
  }
}

void fill_times(const Block& block, Column& column) {
  engine::Time* times = column.values<engine::Time>() + block.first_row;
  for (const Frame& frame : block.frames) *times++ = frame.time;
}

// NULLs are sorted out in a second pass, which most blocks do not need.
template <typename T, auto Field>
void fill_numbers(const Block& block, Column& column) {
  using Signed = std::make_signed_t<T>;
  const auto* __restrict input = inputs<Field>(block);
  Signed* __restrict values = column.values<Signed>() + block.first_row;
  const size_t count = block.frames.size();
  Signed signs = 0;
  for (size_t i = 0; i < count; ++i) {
    values[i] = static_cast<Signed>(Field(input[i]));
    signs |= values[i];
  }
  if (signs >= 0) return;
  Bool* __restrict nulls = column.writable_nulls() + block.first_row;
  for (size_t i = 0; i < count; ++i) {
    nulls[i] = values[i] < 0 ? 1 : 0;
    values[i] = std::max<Signed>(values[i], 0);
  }
}

template <auto Field>
void fill_bytes(const Block& block, Column& column) {
  const auto* input = inputs<Field>(block);
  for (size_t i = 0; i < block.frames.size(); ++i) {
    const auto value = Field(input[i]);
    if (value.empty()) {
      column.set_null(block.first_row + i);
    } else {
      column.set<engine::Bytes>(block.first_row + i, value);
    }
  }
}

// `Which` is 0 for the source and 1 for the destination. The two versions come mixed, so nothing branches on them.
template <uint32_t Which>
void fill_addresses(const Block& block, Column& column) {
  struct Layout {
    uint32_t start;
    uint32_t end;
    uint32_t second_half;
    std::array<uint8_t, 2> version_and_prefix;
    std::array<uint64_t, 2> masks;
  };
  constexpr uint64_t kAll = ~uint64_t{0};
  constexpr uint64_t kFirstFour = std::endian::native == std::endian::little ? kAll >> 32 : kAll << 32;
  static constexpr std::array<Layout, 2> kLayouts = {{
      {8 + 16 * Which, 24 + 16 * Which, 16 + 16 * Which, {6, 128}, {kAll, kAll}},
      {12 + 4 * Which, 16 + 4 * Which, 0, {4, 32}, {kFirstFour, 0}},
  }};
  engine::Inet* values = column.values<engine::Inet>() + block.first_row;
  const std::span<const Headers> all(block.headers, block.frames.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const uint8_t* ip = all[i].ip;
    const Layout& layout = kLayouts[all[i].layers & kIpv4];
    engine::Inet& value = values[i];
    if (all[i].ip_captured >= layout.start + 8 && all[i].ip_captured >= layout.end) [[likely]] {
      const uint64_t first = load<uint64_t>(ip + layout.start, std::endian::native) & layout.masks[0];
      const uint64_t second = load<uint64_t>(ip + layout.second_half, std::endian::native) & layout.masks[1];
      std::memcpy(&value.address[0], &first, sizeof first);
      std::memcpy(&value.address[8], &second, sizeof second);
    } else if (all[i].ip_captured >= layout.end) {
      value.address = {};
      std::memcpy(value.address.data(), ip + layout.start, layout.end - layout.start);
    } else {
      column.set_null(block.first_row + i);
      continue;
    }
    std::memcpy(&value.version, layout.version_and_prefix.data(), 2);
  }
}

struct Entry {
  PacketColumn column;
  ColumnDecoder decoder;
};

template <auto Field>
constexpr Entry integer(std::string_view name) {
  return {{name, "integer", Storage::kInt32}, {fill_numbers<int32_t, Field>, kReadsHeaders<Field>}};
}

template <auto Field>
constexpr Entry wide(std::string_view name, std::string_view sql_type) {
  return {{name, sql_type, Storage::kInt64}, {fill_numbers<int64_t, Field>, kReadsHeaders<Field>}};
}

template <int Bit>
constexpr Entry flag(std::string_view name) {
  return {{name, "boolean", Storage::kBool}, {fill_numbers<Bool, field::tcp_flag<Bit>>, true}};
}

template <auto Field>
constexpr Entry bytes(std::string_view name, std::string_view sql_type) {
  return {{name, sql_type, Storage::kBytes}, {fill_bytes<Field>, kReadsHeaders<Field>}};
}

constexpr size_t kPayloadColumns = 2;  // the last ones

constexpr auto kEntries = std::to_array<Entry>({
    {{"ts", "timestamptz", Storage::kInt64}, {fill_times, false}},
    {{"src", "inet", Storage::kInet}, {fill_addresses<0>, true}},
    {{"dst", "inet", Storage::kInet}, {fill_addresses<1>, true}},
    integer<field::protocol>("protocol"),
    integer<field::at<kTcp | kUdp, 0, uint16_t>>("src_port"),
    integer<field::at<kTcp | kUdp, 2, uint16_t>>("dst_port"),
    integer<field::ip_len>("ip_len"),
    integer<field::payload_len>("payload_len"),
    integer<field::wire_len>("wire_len"),
    bytes<field::interface>("interface", "text"),
    wide<field::src_mac>("src_mac", "macaddr"),
    wide<field::dst_mac>("dst_mac", "macaddr"),
    integer<field::vlan>("vlan"),
    integer<field::ether_type>("ether_type"),
    integer<field::ip_version>("ip_version"),
    integer<field::ip_header_len>("ip_header_len"),
    integer<field::tos>("tos"),
    integer<field::at<kIpv4, 4, uint16_t>>("ip_id"),
    integer<field::ip_flags>("ip_flags"),
    integer<field::frag_offset>("frag_offset"),
    integer<field::ttl>("ttl"),
    integer<field::at<kIpv4, 10, uint16_t>>("ip_checksum"),
    bytes<field::ip_options>("ip_options", "bytea"),
    wide<field::at<kTcp, 4, uint32_t>>("seq_num", "bigint"),
    wide<field::at<kTcp, 8, uint32_t>>("ack_num", "bigint"),
    integer<field::tcp_header_len>("tcp_header_len"),
    integer<field::tcp_reserved>("tcp_reserved"),
    integer<field::at<kTcp, 13, uint8_t>>("tcp_flags"),
    flag<5>("urg"),
    flag<4>("ack"),
    flag<3>("psh"),
    flag<2>("rst"),
    flag<1>("syn"),
    flag<0>("fin"),
    integer<field::at<kTcp, 14, uint16_t>>("tcp_window"),
    integer<field::checksum>("checksum"),
    integer<field::at<kTcp, 18, uint16_t>>("urgent_ptr"),
    bytes<field::tcp_options>("tcp_options", "bytea"),
    integer<field::at<kIcmp, 0, uint8_t>>("icmp_type"),
    integer<field::at<kIcmp, 1, uint8_t>>("icmp_code"),
    bytes<field::dns_name>("dns_name", "text"),
    bytes<field::server_name>("tls_server_name", "text"),
});

constexpr auto kColumns = [] {
  std::array<PacketColumn, kEntries.size()> columns{};
  std::ranges::transform(kEntries, columns.begin(), &Entry::column);
  return columns;
}();

}  // namespace

std::span<const PacketColumn> packet_columns() { return kColumns; }

ColumnSet all_columns() { return (ColumnSet{1} << kColumns.size()) - 1; }

ColumnSet header_columns() { return all_columns() >> kPayloadColumns; }

ColumnDecoder column_decoder(size_t position) { return kEntries[position].decoder; }

}  // namespace dsms::capture
