#include "client/status/metrics.hpp"

#include <fmt/core.h>

#include <initializer_list>
#include <vector>

#include "client/common/terminal.hpp"
#include "client/status/status.hpp"

namespace dsms::client {

namespace {

struct Label {
  const char* name;
  const char* column;
};

struct Metric {
  std::string_view name;  // a counter's ends in _total
  const char* column;
  const char* help;
};

std::string label_value(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

// The metrics of one view.
class Family {
 public:
  Family(std::string& text, std::string_view subject, const pqxx::result& rows, std::initializer_list<Label> labels)
      : text_(text), subject_(subject), rows_(rows) {
    for (const auto& row : rows) {
      std::string& pairs = labels_.emplace_back();
      for (const Label& label : labels)
        pairs +=
            fmt::format("{}{}=\"{}\"", pairs.empty() ? "" : ",", label.name, label_value(row[label.column].c_str()));
    }
  }

  // Each state has a series, so that an alert can test for 1 and a series does not vanish.
  Family& states(std::initializer_list<std::string_view> all) {
    const std::string name =
        declare("state", fmt::format("1 for the state that the {} is in, and 0 for the others.", subject_));
    for (size_t i = 0; i < labels_.size(); ++i) {
      for (const std::string_view state : all)
        text_ += fmt::format("{}{{{},state=\"{}\"}} {:d}\n", name, labels_[i], state, state == value(i, "state"));
    }
    return *this;
  }

  void values(std::initializer_list<Metric> metrics) {
    for (const Metric& metric : metrics) {
      const std::string name = declare(metric.name, metric.help);
      for (size_t i = 0; i < labels_.size(); ++i) {
        if (const std::string_view number = value(i, metric.column); !number.empty())
          text_ += fmt::format("{}{{{}}} {}\n", name, labels_[i], number);
      }
    }
  }

 private:
  std::string_view value(size_t row, const char* column) const { return rows_[static_cast<int>(row)][column].c_str(); }

  std::string declare(std::string_view metric, std::string_view help) {
    std::string name = fmt::format("dsms_{}_{}", subject_, metric);
    text_ +=
        fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, name.ends_with("_total") ? "counter" : "gauge");
    return name;
  }

  std::string& text_;
  std::string_view subject_;
  const pqxx::result& rows_;
  std::vector<std::string> labels_;
};

}  // namespace

std::string prometheus_text(Connection& connection) {
  const Status status(connection);
  std::string text;
  Family(text, "stream", status.streams, {{"stream", "name"}})
      .states({"open", "finished"})
      .values({
          {"rows_total", "rows", "Rows that the stream has taken in."},
          {"late_rows_total", "late_rows", "Rows that came after the stream's clock had passed them."},
          {"set_aside_rows_total", "set_aside_rows", "Rows that went to dsms.rejected_rows."},
          {"gaps_total", "gaps", "Outages and drops in dsms.gaps."},
          {"lost_rows_total", "rows_lost", "Rows that are known to have been lost in gaps."},
          {"clock_timestamp_seconds", "clock", "The time before which rows are late."},
      });
  Family(text, "query", status.queries, {{"query", "name"}})
      .states({"running", "paused", "failed", "finished"})
      .values({
          {"lag_seconds", "lag", "How long the query's oldest input or result has waited."},
          {"written_rows_total", "rows_written", "Rows that the query has written."},
          {"rejected_rows_total", "rows_rejected", "Rows on which an expression failed."},
          {"gaps_total", "gaps", "Outages, drops and skips in dsms.gaps."},
          {"lost_rows_total", "rows_lost", "Rows that are known to have been lost in gaps."},
          {"cpu_seconds_total", "cpu", "Time spent in the query's operators, for roles that own it."},
          {"memory_bytes", "memory_bytes", "The size of the query's state."},
          {"backlog_bytes", "backlog_bytes", "The size of the query's waiting input."},
          {"output_bytes", "output_bytes", "The size of the query's table."},
          {"clock_timestamp_seconds", "clock", "The time before which the query has evaluated all instants."},
      });
  Family(text, "source", status.sources, {{"stream", "stream"}, {"kind", "kind"}, {"source", "name"}})
      .states({"starting", "running", "down", "failed", "finished", "cancelled"})
      .values({
          {"packets_total", "packets", "Packets that the source has read."},
          {"dropped_packets_total", "dropped", "Packets that were dropped before they could be read."},
          {"progress_ratio", "progress", "How much of its files a replay has read."},
      });
  return text;
}

int run(Server& server, const MetricsOptions& /*options*/) {
  Connection connection(server);
  write_lines(prometheus_text(connection));
  return kSucceeded;
}

}  // namespace dsms::client
