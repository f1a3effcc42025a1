// Between the stream buffer and packet streams.
#pragma once

#include "capture_worker/buffer.hpp"
#include "runtime/sequencer/sequencer.hpp"

namespace dsms::runtime {

// By attribute number, less one.
std::vector<Oid> packet_types();

// What the stream's queries read.
capture::ColumnSet wanted_columns(Sequencer& sequencer, Oid stream);

void add_packets(Stream& stream, const capture::Message& message, engine::Time now);

}  // namespace dsms::runtime
