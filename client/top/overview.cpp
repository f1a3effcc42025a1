#include "client/top/overview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <sstream>

#include "client/common/text_table.hpp"

namespace dsms::client {

namespace {

// A row of a status view, and the same row as it was before, if it was there.
struct Sample {
  pqxx::row now;
  std::optional<pqxx::row> before;
};

struct OverviewColumn {
  TextTable::Heading heading;
  std::function<std::string(const Sample&)> text;
  int importance = 0;  // on a narrow screen, the least important go first; 0 never does
};

using Humanise = std::string (*)(double);

OverviewColumn words(const char* title, const char* column, int importance = 0) {
  return {{title, false}, [=](const Sample& sample) { return sample.now[column].c_str(); }, importance};
}

OverviewColumn amount(const char* title, const char* column, Humanise humanise, int importance) {
  return {{title, true},
          [=](const Sample& sample) {
            return sample.now[column].is_null() ? "" : humanise(sample.now[column].as<double>());
          },
          importance};
}

OverviewColumn rate(const char* title, const char* column, Humanise humanise, int importance) {
  return {{title, true},
          [=](const Sample& sample) -> std::string {
            if (!sample.before || sample.now[column].is_null()) return "";
            const auto growth = [&](const char* of) { return sample.now[of].as(0.0) - (*sample.before)[of].as(0.0); };
            // A count can start again from zero.
            return growth(column) < 0 || growth("taken") <= 0 ? "" : humanise(growth(column) / growth("taken"));
          },
          importance};
}

std::string percent(double fraction) { return fmt::format("{:.0f}%", fraction * 100); }

std::string query_note(const Sample& sample) {
  if (!sample.now["last_error"].is_null()) return sample.now["last_error"].c_str();
  return sample.now["waiting_for"].is_null() ? "" : fmt::format("waits for {}", sample.now["waiting_for"].c_str());
}

std::vector<Sample> samples_of(const pqxx::result& now, const pqxx::result& before) {
  // A source's first column is its stream.
  const auto key = [](const pqxx::row& row) {
    return std::pair<std::string, std::string>(row[0].c_str(), row["name"].c_str());
  };
  std::map<std::pair<std::string, std::string>, pqxx::row> earlier;
  for (const pqxx::row& row : before) earlier.emplace(key(row), row);
  std::vector<Sample> samples;
  for (const pqxx::row& row : now) {
    const auto found = earlier.find(key(row));
    samples.push_back({row, found == earlier.end() ? std::nullopt : std::optional(found->second)});
  }
  return samples;
}

// Beyond its heading, which makes enough for a clock.
constexpr size_t kLastColumnRoom = 14;

// A heading, and a line for each sample. The last column may be cut off, but no other.
std::vector<std::string> section(std::vector<OverviewColumn> columns, const std::vector<Sample>& samples,
                                 std::optional<TerminalSize> size) {
  if (samples.empty()) return {};
  for (;;) {
    std::vector<TextTable::Heading> headings;
    headings.reserve(columns.size());
    for (const OverviewColumn& column : columns) headings.push_back(column.heading);
    TextTable table(headings);
    for (const Sample& sample : samples) {
      for (const OverviewColumn& column : columns) {
        const std::string text = printable(column.text(sample));
        table.add_cell(size && &column != &columns.back() ? clipped(text, size->columns / 3) : text);
      }
    }
    const auto least = std::ranges::min_element(
        columns, {}, [](const OverviewColumn& column) { return static_cast<unsigned>(column.importance - 1); });
    if (size && least->importance != 0 &&
        std::min(table.width(), display_width(table.heading()) + kLastColumnRoom) > size->columns) {
      columns.erase(least);
      continue;
    }
    std::istringstream text(table.heading() + table.take_rows());
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.push_back(size ? clipped(line, size->columns) : line);
    return lines;
  }
}

using Sections = std::array<std::vector<std::string>, 3>;

// Takes lines from the longest section first.
void shorten(Sections& sections, size_t rows) {
  std::array<size_t, 3> kept{};
  std::ranges::transform(sections, kept.begin(), [](const auto& lines) { return lines.size(); });
  const auto height = [&] {
    return std::accumulate(kept.begin(), kept.end(), kept.size() - std::ranges::count(kept, 0U));
  };
  while (height() > rows && std::ranges::max(kept) > 2) --*std::ranges::max_element(kept);
  for (size_t i = 0; i < sections.size(); ++i) {
    const size_t all = sections[i].size();
    if (kept[i] == all) continue;
    sections[i].resize(kept[i]);
    sections[i].back() = fmt::format("and {} more", all - kept[i] + 1);
  }
}

std::string summary(const Status& status) {
  std::map<std::string, int> states;
  double memory = 0;
  for (const auto& query : status.queries) {
    ++states[query["state"].c_str()];
    memory += query["memory_bytes"].as(0.0);
  }
  std::string counts;
  for (const auto& [state, count] : states) counts += fmt::format("{}{} {}", counts.empty() ? "" : ", ", count, state);
  return fmt::format("Streams: {}   Queries: {}   Memory: {}", status.streams.size(), counts.empty() ? "0" : counts,
                     human_bytes(memory));
}

}  // namespace

std::vector<std::string> overview(const Status& now, const Status& before, std::optional<TerminalSize> size) {
  std::vector<Sample> queries = samples_of(now.queries, before.queries);
  // Those that need attention come first, so that a short screen has them.
  std::ranges::stable_sort(queries, {}, [](const Sample& query) {
    return std::pair(std::string_view(query.now["state"].c_str()) != "failed", query.now["lag"].as(0.0) < 1);
  });
  Sections sections = {
      section({words("STREAM", "name"), words("KIND", "kind", 1), words("STATE", "state"),
               rate("ROWS/S", "rows", human_count, 0), amount("ROWS", "rows", human_count, 6),
               amount("LATE", "late_rows", human_count, 4), amount("ASIDE", "set_aside_rows", human_count, 3),
               amount("GAPS", "gaps", human_count, 2), amount("LOST", "rows_lost", human_count, 5),
               words("CLOCK", "clock_text")},
              samples_of(now.streams, before.streams), size),
      section({words("QUERY", "name"),
               words("STATE", "state"),
               amount("LAG", "lag", human_seconds, 0),
               rate("ROWS/S", "rows_written", human_count, 8),
               amount("ROWS", "rows_written", human_count, 1),
               rate("CPU", "cpu", percent, 7),
               amount("MEMORY", "memory_bytes", human_bytes, 9),
               amount("BACKLOG", "backlog_bytes", human_bytes, 4),
               amount("TABLE", "output_bytes", human_bytes, 2),
               amount("REJECTED", "rows_rejected", human_count, 5),
               amount("GAPS", "gaps", human_count, 6),
               amount("LOST", "rows_lost", human_count, 3),
               {{"NOTE", false}, query_note}},
              queries, size),
      section({words("SOURCE", "name"), words("STREAM", "stream", 4), words("KIND", "kind", 1), words("STATE", "state"),
               rate("PACKETS/S", "packets", human_count, 0), amount("PACKETS", "packets", human_count, 2),
               amount("DROPPED", "dropped", human_count, 0), amount("DONE", "progress", percent, 3),
               words("NOTE", "last_error")},
              samples_of(now.sources, before.sources), size)};
  if (size) shorten(sections, size->rows - 1);

  std::vector<std::string> lines = {summary(now)};
  for (const std::vector<std::string>& part : sections) {
    if (!part.empty()) lines.emplace_back();
    lines.insert(lines.end(), part.begin(), part.end());
  }
  return lines;
}

}  // namespace dsms::client
