#include "runtime/sources/packets.hpp"

#include "pg/guard.hpp"

extern "C" {
#include <utils/builtins.h>
}

namespace dsms::runtime {

std::vector<Oid> packet_types() {
  std::vector<Oid> types;
  for (const capture::PacketColumn& column : capture::packet_columns()) {
    const std::string name(column.sql_type);
    types.push_back(
        DatumGetObjectId(pg::call([&] { return DirectFunctionCall1(regtypein, CStringGetDatum(name.c_str())); })));
  }
  return types;
}

capture::ColumnSet wanted_columns(Sequencer& sequencer, Oid stream) {
  capture::ColumnSet wanted = sequencer.streams().at(stream).entry().archive ? capture::header_columns() : 0;
  for (const Query* reader : sequencer.scheduler().readers_of(stream)) {
    if (reader->has_failed()) continue;
    if (reader->plan() == nullptr) return capture::all_columns();
    for (const plan::Input& input : reader->plan()->inputs) {
      if (input.source.relation != stream) continue;
      for (const int column : input.columns)
        wanted |= column == plan::kRowTime ? 0 : capture::ColumnSet{1} << (column - 1);
    }
  }
  return wanted;
}

void add_packets(Stream& stream, const capture::Message& message, engine::Time now) {
  if (message.packets.empty()) return;
  Chunk chunk{{}, message.packets};
  static const std::vector<Oid> types = packet_types();
  for (size_t i = 0; i < types.size(); ++i) {
    if ((message.columns >> i & 1) != 0) chunk.attributes.push_back({static_cast<int>(i + 1), types[i]});
  }
  const capture::ColumnSet headers = capture::header_columns();
  stream.add_packets(std::move(chunk), (message.columns & headers) == headers, now);
}

}  // namespace dsms::runtime
