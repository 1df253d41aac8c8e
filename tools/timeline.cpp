#include "tools/timeline.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/write_file.h"
#include "core/services/journal.h"

namespace tercel {
namespace {

using Numbers = JournalEntry::Numbers;

// Queues are shown as threads, with numbers that no real one has.
constexpr uint32_t first_queue_track = 1U << 30;

// The times in which each process wants to be traced. One that begins by starting wants nothing before that.
class Windows {
 public:
  explicit Windows(const std::string& journal) {
    read_journal(journal, [&](const JournalEntry& entry) {
      const Numbers& it = entry.numbers;
      first_ns = std::min(first_ns, it.start_ns ? it.start_ns : UINT64_MAX);
      if (it.activity == Activity::start_profile) marks_[it.process][it.end_ns] = true;
      if (it.activity == Activity::stop_profile) marks_[it.process][it.start_ns] = false;
    });
  }

  bool include(const Numbers& numbers) const {
    auto marks = marks_.find(numbers.process);
    if (marks == marks_.end()) return true;
    auto next = marks->second.upper_bound(numbers.issued_ns);
    return next == marks->second.begin() ? !next->second : std::prev(next)->second;
  }

  uint64_t first_ns = UINT64_MAX;

 private:
  std::map<uint32_t, std::map<uint64_t, bool>> marks_;
};

class Summary {
 public:
  void add(const std::string& kernel, uint64_t ns) {
    Row& row = rows_[kernel];
    row = {row.launches + 1, row.total + ns, std::min(row.least, ns), std::max(row.most, ns)};
    total_ += ns;
  }

  void print(const std::string& path) const {
    fmt::print(stderr, "tercel: wrote the timeline to {}{}\n", path,
               rows_.empty() ? "; it has no kernels" : "");
    if (rows_.empty()) return;
    std::vector<std::pair<std::string, Row>> rows(rows_.begin(), rows_.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto& named) { return named.second.total; });
    fmt::print(stderr, "{:>9} {:>11} {:>6} {:>10} {:>10} {:>10}  kernel\n", "launches", "total ms", "share",
               "mean ms", "least ms", "most ms");
    for (auto& [name, row] : rows) {
      std::ranges::replace_if(name, [](unsigned char letter) { return std::iscntrl(letter); }, '?');
      fmt::print(stderr, "{:9} {:11.3f} {:5.1f}% {:10.3f} {:10.3f} {:10.3f}  {}\n", row.launches,
                 row.total / 1e6, 100.0 * row.total / std::max<uint64_t>(total_, 1),
                 row.total / 1e6 / row.launches, row.least / 1e6, row.most / 1e6, name);
    }
  }

 private:
  struct Row {
    uint64_t launches = 0, total = 0, least = UINT64_MAX, most = 0;
  };

  std::map<std::string, Row> rows_;
  uint64_t total_ = 0;
};

// Bytes that are not UTF-8 become the replacement character.
std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

const char* category_of(Activity activity) {
  switch (activity) {
  case Activity::call: return "api";
  case Activity::compile: return "compile";
  case Activity::copy: return "copy";
  case Activity::fill: return "fill";
  case Activity::kernel: return "kernel";
  default: return nullptr;
  }
}

}  // namespace

Status write_timeline(const std::string& journal, const std::string& path) {
  const Windows windows(journal);
  Summary summary;
  std::set<std::pair<uint32_t, uint32_t>> named_tracks;
  std::string text = R"({"displayTimeUnit": "ns", "traceEvents": [)";
  const char* separator = "\n";
  read_journal(journal, [&](const JournalEntry& entry) {
    const Numbers& it = entry.numbers;
    const char* category = category_of(it.activity);
    if (!category || !windows.include(it)) return;
    const uint32_t track = entry.device.empty() ? it.track : first_queue_track + it.track;
    auto write = [&](const std::string& fields) {
      text += std::exchange(separator, ",\n");
      text += fmt::format(R"({{"pid": {}, "tid": {}, {}}})", it.process, track, fields);
    };
    if (!entry.device.empty() && named_tracks.emplace(it.process, track).second)
      write(fmt::format(R"("ph": "M", "name": "thread_name", "args": {{"name": {}}})",
                        json_string(fmt::format("queue {} on {}", it.track, entry.device))));
    const uint64_t ns = std::max(it.end_ns, it.start_ns) - it.start_ns;
    write(
        fmt::format(R"("ph": "X", "cat": "{}", "name": {}, "ts": {:.3f}, "dur": {:.3f}{})", category,
                    json_string(entry.name), (it.start_ns - windows.first_ns) / 1e3, ns / 1e3,
                    entry.detail.empty() ? "" : R"(, "args": {"size": )" + json_string(entry.detail) + "}"));
    if (it.activity == Activity::kernel) summary.add(entry.name, ns);
  });
  text += "\n]}\n";
  TRY(write_file(path, bytes_of(text)));
  summary.print(path);
  return {};
}

}  // namespace tercel
