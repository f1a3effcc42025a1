// The sketches as aggregates of ordinary SQL.
#include <array>

#include "api/sketch_arguments.hpp"
#include "api/sketch_readers.hpp"
#include "engine/data/archive.hpp"
#include "pg/memory_context.hpp"
#include "runtime/serial.hpp"

namespace dsms::api {

namespace {

using engine::Sketch;

struct AggregateState {
  // The arguments that are the same for all rows, with the one that the final function needs last.
  using Parameters = std::array<Datum, 3>;

  void set_parameters(const Parameters& given) {
    if (parameters.value_or(given) != given)
      throw engine::SketchError("the parameters of a sketch must be the same for all rows");
    parameters = given;
  }

  void persist(engine::Archive& archive) { archive(parameters, sketch); }

  std::optional<Parameters> parameters;
  Sketch sketch;
};

AggregateState* state_in(const Call& call, int place) {
  const NullableDatum& argument = call.info()->args[place];
  return argument.isnull ? nullptr : reinterpret_cast<AggregateState*>(DatumGetPointer(argument.value));
}

// The first argument, which is made if it is NULL, and is also the result.
AggregateState& running_state(Call& call) {
  AggregateState* state = state_in(call, 0);
  if (state == nullptr) {
    MemoryContext context = nullptr;
    if (AggCheckCallContext(call.info(), &context) == 0)
      throw pg::Error(ERRCODE_INTERNAL_ERROR, "an aggregate's function was called by itself");
    state = pg::make_in<AggregateState>(context);
  }
  call.set_result({InvalidOid, PointerGetDatum(state)});
  return *state;
}

// One row of an aggregate. Its arguments are numbered from the value, which is 1.
class AggregateRow {
 public:
  explicit AggregateRow(Call& call) : info_(call.info()), state_(running_state(call)) {}

  bool is_null(int place) const { return place < info_->nargs && info_->args[place].isnull; }
  double real(int place) const { return DatumGetFloat8(info_->args[place].value); }
  int integer(int place) const { return DatumGetInt32(info_->args[place].value); }

  // The arguments after the value, up to `last`.
  void take_parameters(int last) {
    AggregateState::Parameters given{};
    for (int place = 2; place <= last; ++place) {
      if (is_null(place)) throw engine::SketchError("the parameters of a sketch cannot be null");
      given[given.size() - 1 - (last - place)] = info_->args[place].value;
    }
    state_.set_parameters(given);
  }

  template <typename Kind, typename... Parameters>
  void add(auto value, Parameters... parameters) {
    if (state_.sketch.is_blank()) state_.sketch = Sketch(Kind(parameters...));
    state_.sketch.add(value, 1);
    state_.sketch.check();
  }

  // It is valid until the next call.
  engine::Bytes occurrence(const engine::Item& item, int weight_place) const {
    static std::string bytes;
    const int64_t weight = weight_place < info_->nargs ? DatumGetInt64(info_->args[weight_place].value) : 1;
    engine::Occurrence::write(bytes, item, weight);
    return bytes;
  }

 private:
  FunctionCallInfo info_;
  AggregateState& state_;
};

void finish(Call& call, Datum (*read)(const Sketch&, Datum)) {
  const AggregateState* state = state_in(call, 0);
  call.info()->isnull = state == nullptr || state->sketch.is_blank();
  if (call.info()->isnull) return;
  call.set_result({InvalidOid, read(state->sketch, state->parameters ? state->parameters->back() : 0)});
}

}  // namespace

DSMS_SKETCH_FUNCTION(distinct_add) {
  AggregateRow row(call);
  const int values = call.info()->nargs - 1;
  if (values > 1 || !row.is_null(1))
    row.add<engine::DistinctCount>(SketchArguments::of(call.info(), 1, values).hash(call.info()));
}

DSMS_SKETCH_FUNCTION(quantile_add) {
  AggregateRow row(call);
  row.take_parameters(call.info()->nargs - 1);
  if (!row.is_null(1)) row.add<engine::Quantiles>(std::bit_cast<int64_t>(row.real(1)));
}

DSMS_SKETCH_FUNCTION(top_k_add) {
  AggregateRow row(call);
  row.take_parameters(2);
  if (row.is_null(1) || row.is_null(3)) return;
  const engine::Item item = SketchArguments::of(call.info(), 1).item(call.info());
  row.add<engine::TopValues>(row.occurrence(item, 3), row.integer(2));
}

DSMS_SKETCH_FUNCTION(frequency_add) {
  AggregateRow row(call);
  if (row.is_null(1) || row.is_null(2)) return;
  row.add<engine::Frequencies>(row.occurrence(SketchArguments::of(call.info(), 1).hash(call.info()), 2));
}

DSMS_SKETCH_FUNCTION(wavelet_add) {
  AggregateRow row(call);
  row.take_parameters(call.info()->nargs - 1);
  if (!row.is_null(1)) row.add<engine::Wavelet>(std::bit_cast<int64_t>(row.real(1)), row.real(2), row.real(3));
}

DSMS_SKETCH_FUNCTION(sketch_add) {
  Sketch& sketch = running_state(call).sketch;
  if (!call.info()->args[1].isnull) sketch.merge(Sketch::parse(pg::text_of(call.info()->args[1].value)));
  sketch.check();
}

DSMS_SKETCH_FUNCTION(sketch_combine) {
  AggregateState& state = running_state(call);
  const AggregateState* other = state_in(call, 1);
  if (other == nullptr) return;
  if (other->parameters) state.set_parameters(*other->parameters);
  state.sketch.merge(other->sketch);
  state.sketch.check();
}

DSMS_FUNCTION(sketch_serialise) { call.set_result(pg::AsBytes{runtime::serialise(*state_in(call, 0))}); }

DSMS_FUNCTION(sketch_deserialise) {
  auto* state = pg::make_in<AggregateState>(CurrentMemoryContext);
  const std::string bytes = pg::text_of(call.info()->args[0].value);
  engine::Archive{bytes}(*state);
  call.set_result({InvalidOid, PointerGetDatum(state)});
}

DSMS_SKETCH_FUNCTION(final_sketch) {
  finish(call, [](const Sketch& sketch, Datum) { return pg::Value(pg::AsBytes{sketch.bytes()}).datum; });
}

DSMS_SKETCH_FUNCTION(final_count) {
  finish(call, read_count);
  call.info()->isnull = false;
}

DSMS_SKETCH_FUNCTION(final_percentile) { finish(call, read_percentile); }

DSMS_SKETCH_FUNCTION(final_histogram) { finish(call, read_histogram); }

DSMS_SKETCH_FUNCTION(final_top_k) { finish(call, read_top_k); }

DSMS_SKETCH_FUNCTION(final_wavelet) { finish(call, read_wavelet); }

}  // namespace dsms::api
