#include <algorithm>
#include <map>

#include "common/recording/store/find.h"
#include "common/support/failure.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/input.h"
#include "tools/queries/tree.h"

namespace callcap::commands {
namespace {

// Overloads go together, since an exclusion names them all.
struct Candidate {
  std::string qualified_name;
  std::string brief_name;  // Of the overload with the most calls.
  uint64_t most_calls = 0;
  size_t overloads = 0;
  double calls = 0;
  double ns = 0;
  double hook_ns = 0;
};

std::vector<Candidate> candidates_in(const Query& query) {
  std::map<std::string, Candidate> by_name;
  for (const FunctionTotal& total : query.tree().functions()) {
    if (total.values.calls == 0) continue;
    const FunctionNames& names = query.names[total.function];
    Candidate& one = by_name[names.qualified];
    one.qualified_name = names.qualified;
    ++one.overloads;
    if (total.values.calls > one.most_calls) {
      one.most_calls = total.values.calls;
      one.brief_name = names.brief;
    }
    one.calls += static_cast<double>(total.values.calls);
    one.ns += static_cast<double>(query.has_states ? total.values.cpu_ns : total.values.ns);
    one.hook_ns += static_cast<double>(total.values.hook_ns);
  }
  std::vector<Candidate> candidates;
  candidates.reserve(by_name.size());
  // A few calls cost little, however large their share of a short run's start-up.
  constexpr double kFewestCalls = 100;
  for (auto& [name, candidate] : by_name) {
    if (candidate.calls >= kFewestCalls) candidates.push_back(std::move(candidate));
  }
  // First what saves the most for the least that is lost from view. The constant keeps a function
  // with few calls from coming first just because no sample hit it.
  const double slack_ns = static_cast<double>(query.spent_ns()) / 100;
  std::ranges::sort(candidates, std::greater(),
                    [&](const Candidate& one) { return one.hook_ns / (one.ns + slack_ns); });
  return candidates;
}

// From the outermost scope, or `parse` would take `json::parse` along.
std::string as_literal_glob(const std::string& name) {
  std::string glob = "::";
  for (const char c : name) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) glob += '\\';
    glob += c;
  }
  return glob;
}

double parse_share(std::string_view text) {
  std::string_view rest = text;
  const std::optional<Quantity> share = take_quantity(rest);
  if (!share || !rest.empty() || !share->is_percent || share->value < 0 || share->value >= 100) {
    throw Failure("--max-cost cannot be '{}'; give a share of the time, such as 5%", text);
  }
  return share->value / 100;
}

}  // namespace

int suggest(const SuggestOptions& options) {
  const double share = parse_share(options.max_cost);
  const Query query = ask(recording::find_recording(options.directory), {}, {});
  if (!query.has_times())
    throw Failure(
        "a recording in mode counts has no times to weigh the hooks against; record in mode "
        "adaptive");
  const auto sum = [&](uint64_t Thread::* field) {
    return static_cast<double>(query.sum_over_threads(field));
  };
  const double hooks = sum(&Thread::hook_ns);
  const double program = std::max(static_cast<double>(query.spent_ns()) - hooks, 1.0);

  std::vector<Candidate> chosen;
  double left = hooks;
  double hidden_ns = 0;
  for (const Candidate& candidate : candidates_in(query)) {
    if (left <= share * (program + left)) break;
    left = std::max(left - candidate.hook_ns, 0.0);
    hidden_ns += candidate.ns;
    chosen.push_back(candidate);
  }
  const std::string summary = fmt::format(
      "excluding {} takes the hooks from about {}% to {}% of the time; {}% of it then shows as "
      "their callers' own",
      counted(chosen.size(), "function"), format_percent(hooks, program + hooks),
      format_percent(left, program + left),
      format_percent(hidden_ns, static_cast<double>(query.spent_ns()) - sum(&Thread::removed_ns)));
  write_output(options.output, [&](std::ostream& out) {
    out << "# For --callcap-exclude-from=FILE.\n# In short: " << summary << ".\n";
    for (const Candidate& one : chosen) {
      const std::string others =
          one.overloads > 1 ? " and " + counted(one.overloads - 1, "overload") : "";
      out << fmt::format("\n# {}{}: {}, {} of its own\n{}\n", one.brief_name, others,
                         counted(static_cast<uint64_t>(one.calls), "call"), format_time(one.ns),
                         as_literal_glob(one.qualified_name));
    }
  });
  if (!options.output.empty())
    tell_user(fmt::format("{}; rebuild with --callcap-exclude-from={}", summary,
                          shell_quoted(options.output)));
  return 0;
}

}  // namespace callcap::commands
