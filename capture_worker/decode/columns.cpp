#include "capture_worker/decode/columns.hpp"

#include <array>

namespace dsms::capture {

using engine::Storage;

constexpr auto kColumns = std::to_array<PacketColumn>({
    {"ts", "timestamptz", Storage::kInt64},
    {"src", "inet", Storage::kInet},
    {"dst", "inet", Storage::kInet},
    {"protocol", "integer", Storage::kInt32},
    {"src_port", "integer", Storage::kInt32},
    {"dst_port", "integer", Storage::kInt32},
    {"ip_len", "integer", Storage::kInt32},
    {"payload_len", "integer", Storage::kInt32},
    {"wire_len", "integer", Storage::kInt32},
    {"interface", "text", Storage::kBytes},
    {"src_mac", "macaddr", Storage::kInt64},
    {"dst_mac", "macaddr", Storage::kInt64},
    {"vlan", "integer", Storage::kInt32},
    {"ether_type", "integer", Storage::kInt32},
    {"ip_version", "integer", Storage::kInt32},
    {"ip_header_len", "integer", Storage::kInt32},
    {"tos", "integer", Storage::kInt32},
    {"ip_id", "integer", Storage::kInt32},
    {"ip_flags", "integer", Storage::kInt32},
    {"frag_offset", "integer", Storage::kInt32},
    {"ttl", "integer", Storage::kInt32},
    {"ip_checksum", "integer", Storage::kInt32},
    {"ip_options", "bytea", Storage::kBytes},
    {"seq_num", "bigint", Storage::kInt64},
    {"ack_num", "bigint", Storage::kInt64},
    {"tcp_header_len", "integer", Storage::kInt32},
    {"tcp_reserved", "integer", Storage::kInt32},
    {"tcp_flags", "integer", Storage::kInt32},
    {"urg", "boolean", Storage::kBool},
    {"ack", "boolean", Storage::kBool},
    {"psh", "boolean", Storage::kBool},
    {"rst", "boolean", Storage::kBool},
    {"syn", "boolean", Storage::kBool},
    {"fin", "boolean", Storage::kBool},
    {"tcp_window", "integer", Storage::kInt32},
    {"checksum", "integer", Storage::kInt32},
    {"urgent_ptr", "integer", Storage::kInt32},
    {"tcp_options", "bytea", Storage::kBytes},
    {"icmp_type", "integer", Storage::kInt32},
    {"icmp_code", "integer", Storage::kInt32},
    {"dns_name", "text", Storage::kBytes},
    {"tls_server_name", "text", Storage::kBytes},
});

std::span<const PacketColumn> packet_columns() { return kColumns; }

ColumnSet header_columns() { return (ColumnSet{1} << (kColumns.size() - 2)) - 1; }

}  // namespace dsms::capture
