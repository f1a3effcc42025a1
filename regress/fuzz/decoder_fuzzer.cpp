// The first byte picks the link type, and the rest is a frame.
#include <algorithm>
#include <cstdlib>

#include "capture_worker/decode/decoder.hpp"

using namespace dsms::capture;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const Interface interface { static_cast<LinkType>(data[0] % (static_cast<int>(LinkType::kRawIp) + 1)) };
  const auto captured = static_cast<uint32_t>(size - 1);
  const std::array<Frame, 3> frames = {{{data + 1, captured, captured, 0, &interface},
                                        {data + 1, captured, 0, 0, &interface},
                                        {data + 1, captured, UINT32_MAX, 0, &interface}}};
  Decoder decoder(~ColumnSet{0}, frames.size());
  decoder.append(frames);
  const dsms::engine::Batch batch = decoder.finish();
  for (size_t position = 0; position < batch.width(); ++position) {
    if (packet_columns()[position].sql_type != "text") continue;
    const auto text = batch.column(position).values<dsms::engine::Bytes>()[0];
    if (!std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) std::abort();
  }
  return 0;
}
