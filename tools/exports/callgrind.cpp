#include <fmt/ostream.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "common/support/strings.h"
#include "tools/exports/exports.h"
#include "tools/queries/call_sites.h"
#include "tools/queries/timed_lines.h"
#include "tools/queries/tree.h"

namespace callcap::exports {
namespace {

struct Call {
  double count = 0;
  Cost cost;
};

// A file and a line.
using Place = std::pair<std::string, uint32_t>;
using Calls = std::map<std::pair<Place, FunctionIndex>, Call>;

Place place_of(const Function& function) { return {function.file, function.line}; }
Place place_of(const Code& code, uint32_t position) {
  return {code.file_of(position).path, code.positions[position].line};
}

// callgrind_annotate takes its own directory off a caller's file but not off a callee's, and then
// lists the function twice.
std::string as_seen_from_here(const std::string& path) {
  std::error_code ignored;
  static const std::string kHere = std::filesystem::current_path(ignored).string() + '/';
  return kHere.size() > 2 && path.starts_with(kHere) ? path.substr(kHere.size()) : path;
}

// By caller. A recursive call costs nothing here, because readers add up the calls to a function
// for its total.
std::vector<Calls> collect_calls(const Query& query) {
  std::vector<Calls> calls(query.functions.size());
  const Tree& tree = query.tree();
  const std::vector<bool> is_outermost = tree.outermost();
  for (const PathIndex path : tree.indexes()) {
    if (tree[path].parent == CallTree::kRoot) continue;
    const FunctionIndex caller = tree.caller_of(path);
    const auto add = [&](const Place& place, double share) {
      Call& call = calls[caller][{place, tree[path].function}];
      call.count += static_cast<double>(tree[path].values.calls) * share;
      if (is_outermost[path]) call.cost += tree.total(path).times(share);
    };
    const std::vector<SiteShare> sites = sites_of(tree.paths(), path, query.functions);
    for (const SiteShare& site : sites) add(place_of(*site.code, site.position), site.share);
    if (sites.empty()) add(place_of(query.functions[caller]), 1);
  }
  return calls;
}

// Work and processor time are known by line.
std::map<Place, Cost> costs_by_line(const Query& query, const FunctionTotal& total) {
  std::map<Place, Cost> lines;
  for (const CodeCounts& counts : total.values.lines->all) {
    for (const CodeCounts::Item& item : counts.items) {
      if (item.work != 0)
        lines[place_of(*counts.code, item.index)].extras.add(Metric::kWork, item.work);
    }
  }
  const TimedLines timed = timed_lines_of(query, total.function);
  // Scopes have rows of their own here.
  const double share =
      std::min(static_cast<double>(total.values.cpu_ns) / std::max(timed.own_ns, 1.0), 1.0);
  for (const LineTime& time : timed.own) {
    const auto ns = static_cast<uint64_t>(time.ns * share);
    lines[{time.line->file, time.line->number}] += {.ns = ns, .cpu_ns = ns};
  }
  return lines;
}

class CallgrindWriter {
 public:
  CallgrindWriter(const Query& query, const Metric& first, std::ostream& out)
      : query_(query), metrics_(query.metrics()), out_(out) {
    std::ranges::stable_partition(metrics_, [&](const Metric& metric) { return metric == first; });
  }

  void write() {
    out_ << "# callgrind format\nversion: 1\ncreator: callcap " CALLCAP_VERSION "\n";
    out_ << "cmd: " << printable(query_.processes.front().command) << "\npositions: line\nevents:";
    for (const Metric& metric : metrics_) {
      std::string event = metric.name + (metric.unit == Unit::kTime ? "_ns" : "");
      std::ranges::replace_if(event, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      out_ << ' ' << event;
    }
    out_ << '\n';
    const auto calls = collect_calls(query_);
    std::vector<uint64_t> sums(metrics_.size());
    for (const FunctionTotal& total : query_.tree().functions()) {
      write_function(total, calls[total.function]);
      for (size_t index = 0; index < sums.size(); ++index)
        sums[index] += cost(metrics_[index].of(total.values));
    }
    fmt::print(out_, "\ntotals: {}\n", fmt::join(sums, " "));
  }

 private:
  // The format has no negative costs.
  static uint64_t cost(int64_t value) { return static_cast<uint64_t>(std::max<int64_t>(value, 0)); }

  // What no line has stands on the function's first.
  void write_function(const FunctionTotal& total, const Calls& calls) {
    const Function& function = query_.functions[total.function];
    out_ << '\n';
    write_names("fl", "fn", total.function);
    file_ = function.file;
    const std::map<Place, Cost> lines = costs_by_line(query_, total);
    Cost placed;
    for (const auto& [place, own] : lines) placed += own;
    out_ << function.line;
    for (const Metric& metric : metrics_)
      out_ << ' ' << cost(metric.of(total.values) - metric.of(placed));
    out_ << '\n';
    for (const auto& [place, own] : lines) {
      switch_to_file(place.first);
      out_ << place.second;
      for (const Metric& metric : metrics_) out_ << ' ' << metric.of(own);
      out_ << '\n';
    }
    for (const auto& [key, call] : calls) {
      const auto& [place, callee] = key;
      // A call entered before a Start: readers would take its cost for the caller's own.
      if (call.count == 0) continue;
      switch_to_file(place.first);
      write_names("cfi", "cfn", callee);
      fmt::print(out_, "calls={:.0f} {}\n{}", std::max(call.count, 1.0),
                 query_.functions[callee].line, place.second);
      for (const Metric& metric : metrics_) out_ << ' ' << cost(metric.of(call.cost));
      out_ << '\n';
    }
    switch_to_file(function.file);
  }

  void switch_to_file(const std::string& path) {
    if (std::exchange(file_, path) != path) write_file("fi", path);
  }

  // Always with a number in front, since a name may itself start with a bracket.
  void write_file(const char* key, const std::string& path) {
    const auto [file, is_new] = files_.try_emplace(path, files_.size() + 1);
    fmt::print(out_, "{}=({})", key, file->second);
    if (is_new) out_ << ' ' << (path.empty() ? "???" : printable(as_seen_from_here(path)));
    out_ << '\n';
  }

  void write_names(const char* file_key, const char* function_key, FunctionIndex function) {
    write_file(file_key, query_.functions[function].file);
    const auto [name, is_new] = names_.try_emplace(function, names_.size() + 1);
    fmt::print(out_, "{}=({})", function_key, name->second);
    if (is_new) out_ << ' ' << query_.names[function].brief;
    out_ << '\n';
  }

  const Query& query_;
  std::vector<Metric> metrics_;
  std::ostream& out_;
  std::string file_;  // That the next line is in.
  std::map<std::string, size_t> files_;
  std::map<FunctionIndex, size_t> names_;
};

}  // namespace

void write_callgrind(const Query& query, const Metric& metric, std::ostream& out) {
  CallgrindWriter(query, metric, out).write();
}

}  // namespace callcap::exports
