#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "common/support/strings.h"
#include "tools/queries/annotation.h"
#include "tools/queries/call_sites.h"
#include "tools/queries/timed_lines.h"
#include "tools/queries/tree.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"

namespace callcap::views {
namespace {

constexpr size_t kListingsWithoutFocus = 3;
constexpr size_t kMostFunctions = 10;
constexpr size_t kMostLinesOfWholeFunction = 60;
constexpr size_t kHottestLines = 15;
// A listing has its file's warning beside it, but a table may span hundreds of files.
constexpr size_t kMostFaultsOfTable = 3;

std::string describe(const std::string& name, const AnnotatedCall& call) {
  const bool is_unknown =
      !call.has_work && !call.is_in_line && (call.work != 0 || name.find('[') != std::string::npos);
  if (call.calls == 0 && call.cpu.ns != 0) return (name == "[kernel]" ? "in " : "calls ") + name;
  return fmt::format("calls {} {}{}{}", name, unsure_mark(!call.is_exact),
                     counted(std::llround(call.calls), "time"), is_unknown ? ", work unknown" : "");
}

class SourceView {
 public:
  explicit SourceView(const Context& context)
      : context_(context),
        query_(context.query),
        page_(context.page),
        script_table_(page_),
        has_cpu_(!query_.line_times.functions.empty()) {}

  void print(std::vector<const FunctionTotal*> totals) {
    const size_t dropped = choose(totals);
    FunctionSet chosen(query_.functions.size());
    for (const FunctionTotal* total : totals) chosen[total->function] = true;
    auto annotations =
        annotate(query_, chosen, context_.options.full_names || page_.is_for_scripts());
    if (page_.is_for_scripts())
      script_table_.declare([&](Row& row) { fill_for_scripts(row, 0, "", 0, nullptr, ""); });
    for (const FunctionTotal* total : totals) print_function(*total, annotations[total->function]);
    if (faults_of_table_ > kMostFaultsOfTable)
      page_.warn(
          fmt::format("in all, {} source files are missing or have changed", faults_of_table_));
    say_dropped(context_, dropped, "function");
    if (dropped != 0 && query_.focus.empty() && context_.prunes_by_default())
      page_.say("(choose a function with --focus)", Tone::kFaint);
    if (totals.empty() && (query_.has(Metric::kWork) || has_cpu_) &&
        std::ranges::count(query_.filters, "--inlined") == 0)
      page_.say("(if it was inlined, add --inlined)", Tone::kFaint);
    if (has_estimates_)
      page_.say("~ marks what is estimated from the number of calls that each line made",
                Tone::kFaint);
    if (has_unsure_times_) page_.say(kUnsureLegend, Tone::kFaint);
    if (is_scaled_)
      page_.say(
          "samples do not tell a function's paths apart, so its lines divide cpu as they do on all "
          "of them",
          Tone::kFaint);
    if (is_optimised_)
      page_.say("the code is optimised, so a loop that was unrolled counts several rounds as one",
                Tone::kFaint);
    if (lacks_lines_) page_.alert(how_to_get_lines(), Tone::kWarning);
  }

 private:
  [[nodiscard]] std::string how_to_get_lines() const {
    const bool has_samples = std::ranges::any_of(query_.processes, [](const Process& one) {
      return one.kernel_sight != KernelSight::kNone;
    });
    const char* first = lacks_places_ && has_samples ? "for the time of each line, build with -g; "
                        : lacks_places_      ? "for each function's file and line, build with -g; "
                        : has_samples        ? "no sample fell on some of these; "
                        : query_.has_times() ? "the time of each line needs `callcap record`, and "
                                               "kernel samples (see `callcap doctor`); "
                                             : "";
    return fmt::format("{}for the count and the work of each line, build with --callcap-lines",
                       first);
  }

  size_t choose(std::vector<const FunctionTotal*>& totals) const {
    const FunctionSet& focus = query_.focus;
    std::erase_if(totals, [&](const FunctionTotal* total) {
      return total->values.is_library || total->function < FunctionTable::kFirstReal;
    });
    size_t limit = focus.empty() ? kListingsWithoutFocus : kMostFunctions;
    if (!context_.prunes_by_default()) limit = totals.size();
    if (context_.options.pruning.limit != 0) limit = context_.options.pruning.limit;
    const size_t dropped = totals.size() - std::min(totals.size(), limit);
    totals.resize(totals.size() - dropped);
    return dropped;
  }

  const SourceFile& read(const std::string& path, const std::string& md5) {
    const auto [entry, is_new] = files_.try_emplace({path, md5});
    if (is_new && !path.empty()) entry->second = context_.options.sources.read(path, md5);
    if (is_new && !entry->second.fault.empty() &&
        (!page_.is_for_scripts() || ++faults_of_table_ <= kMostFaultsOfTable))
      page_.warn(entry->second.fault);
    return entry->second;
  }

  void print_function(const FunctionTotal& total, const Annotation& annotation) {
    const Function& function = query_.functions[total.function];
    lacks_lines_ |= !total.values.has_work && annotation.empty();
    has_counts_ = total.values.has_work;
    const TimedLines timed = timed_lines_of(query_, total.function);
    is_scaled_ |= timed.is_scaled;
    lacks_places_ |= function.line == 0;
    is_optimised_ |= std::ranges::any_of(total.values.lines->all, [](const CodeCounts& counts) {
      return counts.code->is_optimised();
    });
    if (!page_.is_for_scripts() && std::exchange(has_printed_, true)) page_.put("");
    std::vector<std::string> about{context_.name_of(total.function)};
    if (function.line != 0) about.push_back(place_text(function.file, function.line));
    if (!total.values.has_unknown_calls())
      about.push_back(fmt::format("{}{}", unsure_mark(total.values.is_inlined),
                                  counted(total.values.calls, "call")));
    std::vector<std::string> own;
    if (!timed.empty()) own.push_back("cpu " + format_time(timed.own_ns));
    if (has_counts_) own.push_back("work " + format_count(total.values.extras[Metric::kWork]));
    if (!own.empty()) about.push_back(fmt::format("{} in its own lines", fmt::join(own, " and ")));
    page_.say(fmt::to_string(fmt::join(about, ", ")), Tone::kStrong);
    if (const double ns = timed.empty() ? 0 : cpu_ns_without_line(query_, total.function);
        ns > 0 && !page_.is_for_scripts())
      page_.say(fmt::format("{} more has no line, for want of kernel samples", format_time(ns)));
    if (std::ranges::any_of(total.values.lines->all, &CodeCounts::was_running)) {
      page_.warn(fmt::format(
          "{} was running, so the counts of its lines may be off by one; -O0 makes them exact",
          context_.name_of(total.function)));
    }
    if (annotation.empty() && page_.is_for_scripts()) {
      script_table_.add([&](Row& row) {
        fill_for_scripts(row, total.function, function.file, function.line, nullptr, "");
      });
    }
    double whole = 0;
    for (const auto& [path, file] : annotation)
      for (const auto& [number, line] : file.lines) whole += size_of(line);
    for (const auto& [path, file] : annotation) {
      const SourceFile& source = read(path, file.md5);
      if (!page_.is_for_scripts()) {
        if (annotation.size() > 1) page_.say(path);
        print_lines(file, source, whole);
        continue;
      }
      for (const auto& entry : file.lines) {
        script_table_.add([&, &path = path](Row& row) {
          fill_for_scripts(row, total.function, path, entry.first, &entry.second,
                           source.line(entry.first));
        });
      }
    }
  }

  void fill_for_scripts(Row& row, FunctionIndex function, const std::string& path, uint32_t number,
                        const AnnotatedLine* line, std::string_view text) const {
    row.text({"", "file"}, path).amount({"", "line"}, int64_t{number}, Unit::kCount);
    std::vector<std::string> calls;
    if (line != nullptr && has_counts_) {
      row.amount({"", "count"}, line->count, Unit::kCount)
          .amount({"", "work"}, line->work, Unit::kCount);
      for (const auto& [name, call] : line->calls)
        if (call.calls != 0 || call.cpu.ns == 0)
          calls.push_back(fmt::format("{} {:.0f}", name, call.calls));
    } else {
      row.unknown({"", "count"}).unknown({"", "work"});
    }
    row.text({"", "function"}, context_.name_of(function));
    row.text({"", "callees"}, fmt::to_string(fmt::join(calls, ";"))).text({"", "source"}, text);
    if (!query_.has_cpu()) return;
    line != nullptr&& has_cpu_
        ? row.amount({"", "cpu"}, int64_t{std::llround(line->cpu.ns)}, Unit::kTime)
        : row.unknown({"", "cpu"});
    line != nullptr&& has_cpu_
        ? row.amount({"", "library_cpu"},
                     int64_t{std::llround(line->total_cpu_ns() - line->cpu.ns)}, Unit::kTime)
        : row.unknown({"", "library_cpu"});
  }

  // With that of its calls. Work has all of those, and so comes first.
  [[nodiscard]] double size_of(const AnnotatedLine& line) const {
    return has_counts_ ? line.total_work() : line.total_cpu_ns();
  }

  // All of a short function, and the hottest lines of a long one, each after the line before it.
  [[nodiscard]] std::set<uint32_t> choose_lines(const AnnotatedFile& file,
                                                const SourceFile& source) const {
    constexpr uint32_t kLongestGap = 10;
    std::vector<uint32_t> numbers;
    numbers.reserve(file.lines.size());
    for (const auto& [number, line] : file.lines) numbers.push_back(number);
    const bool is_cut = context_.prunes_by_default() && numbers.size() > kMostLinesOfWholeFunction;
    if (is_cut) {
      std::ranges::stable_sort(numbers, std::greater(),
                               [&](uint32_t one) { return size_of(file.lines.at(one)); });
      numbers.resize(kHottestLines);
      std::ranges::sort(numbers);
    }
    std::set<uint32_t> chosen(numbers.begin(), numbers.end());
    for (size_t index = 1; index < numbers.size() && !source.lines.empty(); ++index) {
      const uint32_t gap = numbers[index] - numbers[index - 1] - 1;
      const uint32_t shown = gap <= (is_cut ? 2 : kLongestGap) ? gap : 1;
      for (uint32_t number = numbers[index] - shown; number < numbers[index]; ++number)
        chosen.insert(number);
    }
    return chosen;
  }

  // A line, or a remark under one.
  struct Numbers {
    SampledTime cpu{};
    std::optional<int64_t> count{};
    std::optional<double> work{};
    bool is_work_estimated = false;
  };

  // `whole` is the size of all the function's lines.
  void add_numbers(Row& row, const Numbers& numbers, double whole) {
    if (has_cpu_) {
      numbers.cpu.ns != 0 ? row.amount({"cpu", ""}, int64_t{std::llround(numbers.cpu.ns)},
                                       Unit::kTime, unsure_mark(numbers.cpu.is_unsure()))
                          : row.blank({"cpu", ""});
      has_unsure_times_ |= numbers.cpu.is_unsure();
    }
    if (has_counts_) {
      numbers.count ? row.amount({"count", ""}, *numbers.count, Unit::kCount)
                    : row.blank({"count", ""});
      numbers.work ? row.amount({"work", ""}, int64_t{std::llround(*numbers.work)}, Unit::kCount,
                                unsure_mark(numbers.is_work_estimated))
                   : row.blank({"work", ""});
    }
    const bool has_share = has_counts_ ? numbers.work.has_value() : numbers.cpu.ns != 0;
    has_share ? row.percent(has_counts_ ? *numbers.work : numbers.cpu.ns, whole)
              : row.blank({"%", ""});
  }

  void print_lines(const AnnotatedFile& file, const SourceFile& source, double whole) {
    Table table(page_);
    table.say_nothing_of_marks();
    const auto add_remark = [&](std::string_view text, size_t indent, const Numbers& numbers) {
      table.add([&](Row& row) {
        add_numbers(row, numbers, whole);
        row.blank({"line", ""});
        row.text({"source", ""}, text, std::string(indent, ' '), std::string(indent + 2, ' '));
        const double size = has_counts_ ? numbers.work.value_or(0) : numbers.cpu.ns;
        row.tone = size * 10 > whole ? Tone::kStrong : Tone::kFaint;
      });
    };
    const std::set<uint32_t> chosen = choose_lines(file, source);
    for (const uint32_t number : chosen) {
      if (number != *chosen.begin() && !chosen.contains(number - 1) && !source.lines.empty())
        add_remark("...", 0, {});
      const AnnotatedLine* line = file.lines.contains(number) ? &file.lines.at(number) : nullptr;
      const std::string_view text = source.line(number);
      const size_t indent = std::min({text.find_first_not_of(' '), text.size(), page_.width() / 4});
      table.add([&](Row& row) {
        add_numbers(row, line != nullptr ? Numbers{line->cpu, line->count, line->work} : Numbers(),
                    whole);
        if (line != nullptr && size_of(*line) * 10 > whole) row.tone = Tone::kStrong;
        row.number({"line", ""}, number != 0 ? std::to_string(number) : "-", "");
        row.text({"source", ""}, trimmed(text), std::string(indent, ' '),
                 std::string(indent + 4, ' '));
      });
      if (line == nullptr) continue;
      for (const auto& [name, call] : line->calls) {
        const bool has_work = call.has_work && call.work != 0;
        add_remark(describe(name, call), indent + 2,
                   {call.cpu, std::nullopt, has_work ? std::optional(call.work) : std::nullopt,
                    call.is_split});
        has_estimates_ |= !call.is_exact || (call.is_split && call.work != 0);
      }
    }
    table.print();
    if (std::ranges::any_of(file.lines,
                            [&](const auto& one) { return !chosen.contains(one.first); }))
      page_.say(
          fmt::format("(the lines with the most {}; see --all)", has_counts_ ? "work" : "cpu"),
          Tone::kFaint);
  }

  const Context& context_;
  const Query& query_;
  Page& page_;
  Table script_table_;
  bool has_cpu_;
  bool has_counts_ = false;  // Of the function that is being printed.
  std::map<std::pair<std::string, std::string>, SourceFile> files_;
  size_t faults_of_table_ = 0;
  bool has_printed_ = false;
  bool has_estimates_ = false;
  bool has_unsure_times_ = false;
  bool is_scaled_ = false;
  bool is_optimised_ = false;
  bool lacks_lines_ = false;
  bool lacks_places_ = false;
};

}  // namespace

void print_source_of(const Context& context, std::vector<const FunctionTotal*> totals) {
  SourceView(context).print(std::move(totals));
}

void print_source(const Context& context) {
  const Query& query = context.query;
  const std::string& sort = context.options.pruning.sort;
  std::vector<const FunctionTotal*> totals =
      ranked_functions(query.tree(), SortKey::named(!sort.empty()                        ? sort
                                                    : query.has(Metric::kWork)           ? "work"
                                                    : query.line_times.functions.empty() ? ""
                                                                                         : "cpu",
                                                    query, SortKey::Scope::kSelf));
  std::erase_if(totals, [&](const FunctionTotal* total) {
    return !query.focus.empty() && !query.focus[total->function];
  });
  print_source_of(context, std::move(totals));
}

}  // namespace callcap::views
