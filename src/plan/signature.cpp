#include "plan/signature.hpp"

#include <fmt/format.h>

#include <typeinfo>

#include "engine/data/archive.hpp"

namespace dsms::plan {

namespace {

std::string length_signature(const std::optional<engine::Length>& length) {
  return length ? fmt::format("{}/{}/{}", length->months, length->days, length->time) : "-";
}

std::string window_signature(const engine::WindowSpec& spec) {
  const auto& [range, slide, start_at, rows, session_gap, session_max, calendar, text] = spec;
  return fmt::format("{} {} {} {} {} {} {}", length_signature(range), length_signature(slide),
                     start_at.value_or(engine::kNever), rows.value_or(-1), session_gap.value_or(-1),
                     session_max.value_or(-1), fmt::ptr(calendar.get()));
}

// Windows whose ranges differ by whole slides have the same panes.
std::string panes_signature(engine::WindowSpec spec) {
  if (!spec.slide) return "instants";
  if (!spec.calendar) spec.range = {0, 0, spec.range ? spec.range->time % spec.slide->time : 0};
  return window_signature(spec);
}

std::string rows_signature(engine::Batch rows) {
  std::string saved;
  engine::Archive{&saved}(rows);
  return saved;
}

}  // namespace

std::string type_signature(const engine::Type& type) {
  return fmt::format("{}:{}:{}:{}:{}", static_cast<int>(type.storage), type.sql.oid, type.sql.modifier,
                     type.sql.collation, type.equality != nullptr);
}

std::string call_signature(const engine::AggregateCall& call) {
  const auto& [function, argument, distinct] = call;
  const std::unique_ptr<engine::Accumulator> made = function->make_accumulator(false);
  const engine::Accumulator& accumulator = *made;
  return fmt::format("{} {} {} {} {}", function->to_text("x"), typeid(accumulator).name(), distinct,
                     argument ? type_signature(argument->type) : "*", type_signature(function->result_type()));
}

// Signs one node. Each case names all the members of its kind, so that a new one cannot be overlooked.
class Signatures::Signer {
 public:
  Signer(Signatures& all, const Node& node) : all_(all), node_(node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Signature& input = all.of(node.inputs[i]);
      is_comparable_ &= input.is_comparable;
      note(input.rows);
      for (size_t place = 0; place < input.columns.size(); ++place) {
        // The two sides of a self-join have the same numbers but not the same values, and either may be padded.
        const uint64_t number = input.columns[place];
        columns_[node.inputs[i]->fields[place].id] =
            node.inputs.size() == 1 ? number : all.number_of(fmt::format("input {} {}", text_, number));
      }
    }
  }

  Signature sign() {
    note(node_.op.index(), static_cast<int>(node_.edge));
    std::visit([this](const auto& op) { read(op); }, node_.op);
    Signature signature{rows_ ? *rows_ : all_.number_of(text_), {}, is_comparable_};
    for (size_t place = 0; place < node_.fields.size(); ++place) {
      const auto known = columns_.find(node_.fields[place].id);
      if (known != columns_.end()) {
        signature.columns.push_back(known->second);
      } else {
        // The columns that the node adds are its last.
        signature.columns.push_back(
            all_.number_of(fmt::format("added {} {}", signature.rows, node_.fields.size() - place)));
      }
    }
    return signature;
  }

 private:
  template <typename... Parts>
  void note(const Parts&... parts) {
    ((text_ += fmt::format("{};", parts)), ...);
  }

  uint64_t number(const ExprPtr& expr) { return expr ? all_.number_of(expr, columns_) : 0; }

  void note_exprs(const Exprs& exprs) {
    note(exprs.size());
    for (const ExprPtr& expr : exprs) note(number(expr));
  }

  void note_columns(const std::vector<ColumnId>& ids) {
    note(ids.size());
    for (const ColumnId id : ids) note(columns_.at(id));
  }

  void note_schedule(const Schedule& schedule) {
    const auto& [every_instant, slides] = schedule;
    note(every_instant, slides.size());
    for (const engine::WindowSpec& slide : slides) note(window_signature(slide));
  }

  // Where whole rows are compared, or break ties.
  void note_all_columns() {
    for (const NodePtr& input : node_.inputs) note_exprs(columns_for(input->fields));
  }

  void set_apart() {
    is_comparable_ = false;
    note(fmt::ptr(&node_));
  }

  template <typename Other>
  void read(const Other& /*op*/) {
    set_apart();
  }

  void read(const Scan& scan) {
    const auto& [source, columns] = scan;
    note(static_cast<int>(source.kind), source.relation);
    for (size_t i = 0; i < columns.size(); ++i)
      columns_[node_.fields[i].id] = all_.number_of(fmt::format("{} column {}", text_, columns[i]));
  }

  void read(const Window& window) {
    const auto& [spec, partition, time, last_time] = window;
    note(window_signature(spec));
    note_columns(partition);
    if (spec.rows || spec.session_gap) note_columns({time, last_time.value_or(time)});
  }

  void read(const Filter& filter) {
    const auto& [condition] = filter;
    note(number(condition));
  }

  // It has its input's rows, unless it can reject some.
  void read(const Compute& compute) {
    const auto& [values] = compute;
    Exprs failing = values;
    std::erase_if(failing, [](const ExprPtr& value) { return !can_fail(value); });
    note_exprs(failing);
    if (failing.empty()) rows_ = all_.of(node_.inputs[0]).rows;
    ColumnNumbers made;
    for (size_t i = 0; i < values.size(); ++i) made[node_.fields[i].id] = number(values[i]);
    columns_ = std::move(made);
  }

  void read(const Aggregate& aggregate) {
    const auto& [keys, calls, panes, partial, standing, expiry] = aggregate;
    note(expiry.size());
    note(panes ? panes_signature(*panes) : "", partial, rows_signature(standing));
    note_exprs(keys);
    const std::string groups = text_;
    for (size_t i = 0; i < node_.fields.size(); ++i) {
      std::string made = fmt::format("key {}", i);
      if (i >= keys.size()) {
        const engine::AggregateCall& call = calls[i - keys.size()];
        made = fmt::format("{} of {}", call_signature(call), number(call.argument));
      }
      // A final result can fail, and take its group's row with it.
      if (!partial) note(made);
      columns_[node_.fields[i].id] = all_.number_of(groups + made);
    }
  }

  void read(const Join& join) {
    const auto& [kind, condition, keys, test, longest, expiry] = join;
    for (const auto& [rules, window] : expiry) note(rules.size(), window ? window_signature(*window) : "");
    note(static_cast<int>(kind));
    note_exprs(followed_by({condition, test, longest}, keys));
    if (node_.edge == Edge::kStream) note_all_columns();
  }

  void read(const UnionAll& /*all*/) { note_all_columns(); }

  void read(const SetOperation& operation) {
    const auto& [kind, all] = operation;
    note(static_cast<int>(kind), all);
    note_all_columns();
  }

  void read(const TopK& top) {
    const auto& [partition, order, offset, limit, numbering, with_ties, numbered, expiry] = top;
    note(expiry.size());
    note(offset, limit.value_or(-1), static_cast<int>(numbering), with_ties, numbered, order.size());
    for (const auto& [column, descending, nulls_first, ordering] : order)
      note(columns_.at(column), descending, nulls_first, fmt::ptr(ordering.get()));
    note_columns(partition);
    note_all_columns();
  }

  void read(const Over& over) {
    const auto& [partition, time, calls] = over;
    note_columns(partition);
    note_columns({time});
    note_all_columns();
    for (const auto& [kind, numbering, call, rows, range, peers, procedure] : calls) {
      if (procedure) return set_apart();
      note(static_cast<int>(kind), static_cast<int>(numbering), call.function ? call_signature(call) : "",
           number(call.argument), rows.value_or(-1), range.value_or(-1), peers);
    }
  }

  void read(const Expand& expand) {
    const auto& [lists] = expand;
    for (const Exprs& list : lists) note_exprs(list);
  }

  void read(const ToStream& to_stream) {
    const auto& [kind, schedule] = to_stream;
    note(static_cast<int>(kind));
    note_schedule(schedule);
    note_all_columns();
  }

  void read(const Instant& instant) {
    // The rows' time may have been pruned, and the operator does not read it.
    [[maybe_unused]] const auto& [time] = instant;
  }

  void read(const Values& values) {
    const auto& [rows] = values;
    for (const Field& field : node_.fields) note(type_signature(field.type));
    note(rows_signature(rows));
  }

  Signatures& all_;
  const Node& node_;
  ColumnNumbers columns_;
  std::string text_;
  std::optional<uint64_t> rows_;
  bool is_comparable_ = true;
};

const Signature& Signatures::of(const Node& node) {
  if (const auto known = nodes_.find(&node); known != nodes_.end()) return known->second;
  Signature signature = Signer(*this, node).sign();
  return nodes_[&node] = std::move(signature);
}

uint64_t Signatures::of(const ExprPtr& expr, const NodePtr& input) {
  const Signature& signature = of(input);
  ColumnNumbers columns;
  for (size_t i = 0; i < input->fields.size(); ++i) columns[input->fields[i].id] = signature.columns[i];
  return number_of(expr, columns);
}

// The text's hash, or the next number that no other text has.
uint64_t Signatures::number_of(const std::string& text) {
  uint64_t number = std::hash<std::string>()(text);
  while (texts_.try_emplace(number, text).first->second != text) ++number;
  return number;
}

uint64_t Signatures::number_of(const engine::FunctionPtr& function, const std::string& types) {
  const engine::Function& called = *function;
  for (std::string text = fmt::format("{} {} {}", types, typeid(called).name(), called.traits().text);; text += '\0') {
    const uint64_t number = number_of(text);
    if (called.same(*functions_.try_emplace(number, function).first->second)) return number;
  }
}

uint64_t Signatures::number_of(const ExprPtr& expr, const ColumnNumbers& columns) {
  if (expr->op == engine::Op::kColumn) return columns.at(expr->column);
  std::string types = type_signature(expr->type);
  std::string text = fmt::format("expression {}", static_cast<int>(expr->op));
  for (const ExprPtr& argument : expr->arguments) {
    types += ' ' + type_signature(argument->type);
    text += fmt::format(" {}", number_of(argument, columns));
  }
  if (expr->function) text += fmt::format(" by {}", number_of(expr->function, types));
  if (expr->constant) {
    engine::Batch value(1);
    value.add(expr->constant);
    text += ' ' + rows_signature(value);
  }
  return number_of(types + ' ' + text);
}

}  // namespace dsms::plan
