// Decodes a capture as the server would, and sends its columns in COPY's binary format. No payload leaves the machine.
#include <endian.h>

#include <cstring>
#include <utility>

#include "capture_worker/decode/decoder.hpp"
#include "capture_worker/source/capture_file.hpp"
#include "capture_worker/source/filter.hpp"
#include "client/feed/formats.hpp"
#include "engine/data/inet.hpp"

namespace dsms::client::feed {

namespace {

using engine::Storage;

// Writes the fields of one row, into room that has been made for them.
class BinaryRow {
 public:
  // No value takes more, with its length, unless it is a text or a bytea.
  static constexpr size_t kFixedFieldRoom = 24;

  BinaryRow(char* start, size_t fields) : next_(start) { put(htobe16(fields)); }
  char* end() const { return next_; }

  void add(const engine::Column& column, size_t row, bool is_mac) {
    if (column.is_null(row)) return put(~uint32_t{0});
    switch (column.storage()) {
      case Storage::kBool: return add_value(column.values<engine::Bool>()[row]);
      case Storage::kInt32: return add_value(htobe32(column.values<int32_t>()[row]));
      case Storage::kInet: return add_address(column.values<engine::Inet>()[row]);
      case Storage::kBytes: return add_bytes(column.values<engine::Bytes>()[row]);
      default: break;
    }
    const uint64_t bits = htobe64(column.values<int64_t>()[row]);
    is_mac ? add_bytes({reinterpret_cast<const char*>(&bits) + 2, 6}) : add_value(bits);
  }

 private:
  template <typename T>
  void put(T bits) {
    std::memcpy(next_, &bits, sizeof bits);
    next_ += sizeof bits;
  }

  template <typename T>
  void add_value(T bits) {
    put(htobe32(sizeof bits));
    put(bits);
  }

  void add_bytes(std::string_view bytes) {
    put(htobe32(bytes.size()));
    next_ += bytes.copy(next_, bytes.size());
  }

  // PostgreSQL's number for the family, the prefix length, "not a cidr" and the length come before the address.
  void add_address(const engine::Inet& inet) {
    const uint8_t length = inet.version == 4 ? 4 : 16;
    put(htobe32(4 + length));
    put(std::array<uint8_t, 4>{inet.version == 4 ? uint8_t{2} : uint8_t{3}, inet.prefix_length, 0, length});
    put(inet.address);
    next_ -= inet.address.size() - length;
  }

  char* next_;
};

class PacketSender {
 public:
  PacketSender(RawConnection& connection, const Target& target, Loader& loader) : loader_(loader) {
    std::vector<const Column*> listed;
    for (const capture::PacketColumn& column : capture::packet_columns()) {
      listed.push_back(target.column_for(column.name, false));
      is_mac_.push_back(column.sql_type == "macaddr" ? 1 : 0);
    }
    loader.use_packet_statement(target.copy_statement(listed), [&connection, &target, first = first_time_] {
      connection.query("SELECT dsms.begin_packets($1, timestamptz '2000-01-01 00:00Z' + $2::interval)",
                       {target.name, std::exchange(*first, std::nullopt)});
    });
  }

  void send(std::span<const capture::Frame> frames) {
    if (frames.empty()) return;
    if (packets_ == 0) *first_time_ = fmt::format("{} microseconds", frames.front().time);
    capture::Decoder decoder(capture::all_columns(), frames.size());
    decoder.append(frames);
    const engine::Batch batch = decoder.finish();
    std::vector<const engine::Column*> columns;
    size_t room = sizeof(uint16_t);
    for (size_t i = 0; i < is_mac_.size(); ++i) {
      const engine::Column& column = *columns.emplace_back(&batch.column(i));
      room += BinaryRow::kFixedFieldRoom + (column.storage() == Storage::kBytes ? longest_value(column) : 0);
    }
    row_.resize(room);
    for (size_t packet = 0; packet < batch.size(); ++packet) {
      BinaryRow row(row_.data(), columns.size());
      for (size_t i = 0; i < columns.size(); ++i) row.add(*columns[i], packet, is_mac_[i] != 0);
      loader_.data().append(row_.data(), row.end() - row_.data());
      loader_.end_row(++packets_);
    }
  }

 private:
  static size_t longest_value(const engine::Column& column) {
    size_t longest = 0;
    for (const engine::Bytes value : std::span(column.values<engine::Bytes>(), column.size()))
      longest = std::max(longest, value.size());
    return longest;
  }

  Loader& loader_;
  std::vector<uint8_t> is_mac_;
  // Until the first transaction has told the server, which may be after this object's end.
  std::shared_ptr<std::optional<std::string>> first_time_ = std::make_shared<std::optional<std::string>>();
  std::vector<char> row_;
  uint64_t packets_ = 0;
};

}  // namespace

void send_packets(capture::Pipe bytes, Input& input, RawConnection& connection, const Target& target,
                  const Options& options, Loader& loader) {
  if (!target.has_packets) {
    throw Error(fmt::format("the input is a capture, but {} is not a packet stream", target.name), {},
                "Make one with dsms.create_packet_stream().");
  }
  input.allow_cut_off();
  capture::CaptureFile file(input.name(), std::move(bytes));
  capture::Filter filter(options.filter);
  PacketSender sender(connection, target, loader);
  while (const auto frames = file.peek()) {
    file.skip(frames->size());
    sender.send(filter.keep_matches(*frames));
  }
  if (!file.cut_off() && !input.is_cut_off()) return;
  loader.end_progress();
  tell("warning: the capture is cut off; all its whole packets were read");
}

}  // namespace dsms::client::feed
