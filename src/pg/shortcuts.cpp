#include "pg/shortcuts.hpp"

#include <algorithm>

#include "engine/data/time.hpp"
#include "engine/expression/loops.hpp"
#include "engine/expression/numeric.hpp"
#include "pg/guard.hpp"
#include "pg/types.hpp"

extern "C" {
#include <nodes/primnodes.h>
#include <pgtime.h>
#include <utils/fmgroids.h>
}

namespace dsms::pg {

namespace {

using engine::Bytes;
using engine::Column;
using engine::ColumnPtr;
using engine::Time;

using ShortcutKernel = ColumnPtr (*)(const engine::Batch& arguments);

template <std::optional<std::string> (*Operation)(Bytes, Bytes)>
ColumnPtr on_small_numerics(const engine::Batch& arguments) {
  const Column& left = arguments.column(0);
  const Column& right = arguments.column(1);
  auto results = engine::make_column(engine::Storage::kBytes, arguments.size());
  for (size_t row = 0; row < arguments.size(); ++row) {
    if (left.is_null(row) || right.is_null(row)) {
      results->set_null(row);
      continue;
    }
    const std::optional<std::string> result = Operation(left.values<Bytes>()[row], right.values<Bytes>()[row]);
    if (!result) return nullptr;
    results->set<Bytes>(row, *result);
  }
  return results;
}

// Nothing if the session's time zone changes its clocks in that time.
std::optional<engine::Duration> steady_offset(Time first, Time last) {
  const auto unix_second = [](Time time) -> pg_time_t {
    return (engine::round_down(time, engine::kSecond) - engine::kUnixEpoch) / engine::kSecond;
  };
  const pg_time_t start = unix_second(first);
  long before = 0;
  long after = 0;
  int is_summer = 0;
  pg_time_t change = 0;
  const int changes = pg_next_dst_boundary(&start, &before, &is_summer, &change, &after, &is_summer, session_timezone);
  if (changes < 0 || (changes > 0 && change <= unix_second(last))) return std::nullopt;
  return before * engine::kSecond;
}

ColumnPtr local_dates(const engine::Batch& arguments) {
  const Column& times = arguments.column(0);
  const Time* values = times.values<Time>();
  Time first = engine::kNever;
  Time last = engine::kBeginning;
  for (size_t row = 0; row < arguments.size(); ++row) {
    if (times.is_null(row)) continue;
    first = std::min(first, values[row]);
    last = std::max(last, values[row]);
  }
  if (first > last || first < -engine::kLongestDuration || last > engine::kLongestDuration) return nullptr;
  const std::optional<engine::Duration> offset = steady_offset(first, last);
  if (!offset) return nullptr;
  auto dates = engine::make_column(engine::Storage::kInt32, arguments.size());
  std::transform(values, values + arguments.size(), dates->values<int32_t>(), [offset = *offset](Time time) {
    return static_cast<int32_t>(engine::round_down(time + offset, engine::kDay) / engine::kDay);
  });
  engine::inherit_nulls(times, *dates);
  return dates;
}

ShortcutKernel shortcut_kernel(Oid function) {
  switch (function) {
    case F_NUMERIC_MUL: return on_small_numerics<engine::small_product>;
    case F_NUMERIC_DIV: return on_small_numerics<engine::small_quotient>;
    case F_DATE_TIMESTAMPTZ: return local_dates;
    default: return nullptr;
  }
}

struct Operand {
  size_t parameter = 0;
  ColumnPtr constant{};  // if it is no parameter

  void add_to(engine::Batch& arguments, const engine::Batch& parameters) const {
    if (!constant) return arguments.add(parameters, parameter);
    engine::visit(constant->storage(), [&]<typename T>(T) {
      arguments.add(engine::filled_column(constant->storage(), parameters.size(), *constant->values<T>()));
    });
  }
};

std::optional<Operand> operand_of(Node* node) {
  if (IsA(node, Param)) return Operand{static_cast<size_t>(castNode(Param, node)->paramid - 1)};
  if (!IsA(node, Const) || castNode(Const, node)->constisnull) return std::nullopt;
  const Converter converter(castNode(Const, node)->consttype);
  auto constant = engine::make_column(converter.storage(), 1);
  call([&] { converter.store(castNode(Const, node)->constvalue, false, *constant, 0); });
  return Operand{0, std::move(constant)};
}

}  // namespace

Shortcut shortcut_for(Node* tree) {
  const bool is_operator = IsA(tree, OpExpr);
  if (!is_operator && !IsA(tree, FuncExpr)) return nullptr;
  const ShortcutKernel kernel =
      shortcut_kernel(is_operator ? castNode(OpExpr, tree)->opfuncid : castNode(FuncExpr, tree)->funcid);
  if (kernel == nullptr) return nullptr;
  std::vector<Operand> operands;
  for (Node* argument : Elements<Node>(is_operator ? castNode(OpExpr, tree)->args : castNode(FuncExpr, tree)->args)) {
    const std::optional<Operand> operand = operand_of(argument);
    if (!operand) return nullptr;
    operands.push_back(*operand);
  }
  return [kernel, operands](const engine::Batch& parameters) {
    engine::Batch arguments(parameters.size());
    for (const Operand& operand : operands) operand.add_to(arguments, parameters);
    return kernel(arguments);
  };
}

}  // namespace dsms::pg
