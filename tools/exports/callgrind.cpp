#include <fmt/ostream.h>

#include <algorithm>
#include <map>

#include "support/strings.h"
#include "tools/exports/exports.h"
#include "tools/model/function_totals.h"

namespace callcap::exports {
namespace {

struct Call {
  uint64_t count = 0;
  Subtree cost;
};

// By caller, then callee. A recursive call costs nothing here, because readers add up the calls to
// a function for its total.
std::vector<std::map<FunctionIndex, Call>> collect_calls(const Profile& profile) {
  std::vector<std::map<FunctionIndex, Call>> calls(profile.functions.size());
  std::vector<uint32_t> times_on_path(calls.size());
  for (const ThreadGroup& group : profile.groups) {
    const CallTree& tree = group.tree;
    const std::vector<Subtree> subtrees = sum_subtrees(tree);
    Children(tree).walk(
        [&](PathIndex index) {
          const Path& path = tree[index];
          const bool is_outermost = times_on_path[path.function]++ == 0;
          if (path.parent == CallTree::kRoot) return;
          Call& call = calls[tree[path.parent].function][path.function];
          call.count += path.values.calls;
          if (is_outermost) call.cost += subtrees[index];
        },
        [&](PathIndex index) { --times_on_path[tree[index].function]; });
  }
  return calls;
}

class CallgrindWriter {
 public:
  CallgrindWriter(const Profile& profile, const Metric& first, std::ostream& out)
      : profile_(profile), metrics_(profile.metrics()), out_(out) {
    std::ranges::stable_partition(metrics_,
                                  [&](const Metric& metric) { return metric.name == first.name; });
  }

  void write() {
    out_ << "# callgrind format\nversion: 1\ncreator: callcap " CALLCAP_VERSION "\n";
    out_ << "cmd: " << printable(profile_.processes.front().command)
         << "\npositions: line\nevents:";
    for (const Metric& metric : metrics_) {
      std::string event = metric.name + (metric.unit == Unit::kTime ? "_ns" : "");
      std::ranges::replace_if(event, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      out_ << ' ' << event;
    }
    out_ << '\n';
    const auto calls = collect_calls(profile_);
    std::vector<uint64_t> sums(metrics_.size());
    for (const FunctionTotal& total : total_by_function(profile_)) {
      if (!total.present) continue;
      write_function(total, calls[total.function]);
      for (size_t index = 0; index < sums.size(); ++index)
        sums[index] += cost(metrics_[index].self(total.values));
    }
    fmt::print(out_, "\ntotals: {}\n", fmt::join(sums, " "));
  }

 private:
  // The format has no negative costs.
  static uint64_t cost(int64_t value) { return static_cast<uint64_t>(std::max<int64_t>(value, 0)); }

  void write_function(const FunctionTotal& total, const std::map<FunctionIndex, Call>& calls) {
    const uint32_t line = profile_.functions[total.function].line;
    out_ << '\n';
    write_names("fl", "fn", total.function);
    out_ << line;
    for (const Metric& metric : metrics_) out_ << ' ' << cost(metric.self(total.values));
    out_ << '\n';
    for (const auto& [callee, call] : calls) {
      // A call entered before a Start: readers would take its cost for the caller's own.
      if (call.count == 0) continue;
      write_names("cfi", "cfn", callee);
      fmt::print(out_, "calls={} {}\n{}", call.count, profile_.functions[callee].line, line);
      for (const Metric& metric : metrics_) out_ << ' ' << cost(metric.total(call.cost));
      out_ << '\n';
    }
  }

  // Always with a number in front, since a name may itself start with a bracket.
  void write_names(const char* file_key, const char* function_key, FunctionIndex function) {
    const std::string& path = profile_.functions[function].file;
    const auto [file, is_new_file] = files_.try_emplace(path, files_.size() + 1);
    fmt::print(out_, "{}=({})", file_key, file->second);
    if (is_new_file) out_ << ' ' << (path.empty() ? "???" : printable(path));
    const auto [name, is_new_name] = names_.try_emplace(function, names_.size() + 1);
    fmt::print(out_, "\n{}=({})", function_key, name->second);
    if (is_new_name) out_ << ' ' << profile_.names[function].brief;
    out_ << '\n';
  }

  const Profile& profile_;
  std::vector<Metric> metrics_;
  std::ostream& out_;
  std::map<std::string, size_t> files_;
  std::map<FunctionIndex, size_t> names_;
};

}  // namespace

void write_callgrind(const Profile& profile, const Metric& metric, std::ostream& out) {
  CallgrindWriter(profile, metric, out).write();
}

}  // namespace callcap::exports
