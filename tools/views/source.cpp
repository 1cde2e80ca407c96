#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "common/support/strings.h"
#include "tools/queries/annotation.h"
#include "tools/queries/call_sites.h"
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
  const bool is_unknown = !call.has_work && !call.counts_bytes &&
                          (call.work != 0 || name.find('[') != std::string::npos);
  return fmt::format("calls {} {}{}{}", name, unsure_mark(!call.is_exact),
                     counted(std::llround(call.calls), "time"), is_unknown ? ", work unknown" : "");
}

class SourceView {
 public:
  explicit SourceView(const Context& context)
      : context_(context), query_(context.query), page_(context.page), script_table_(page_) {}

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
    if (totals.empty() && query_.has(Metric::kWork) &&
        std::ranges::count(query_.filters, "--inlined") == 0)
      page_.say("(if it was inlined, add --inlined)", Tone::kFaint);
    if (has_estimates_)
      page_.say("~ marks what is estimated from the number of calls that each line made",
                Tone::kFaint);
    if (is_optimised_)
      page_.say("the code is optimised, so a loop that was unrolled counts several rounds as one",
                Tone::kFaint);
    if (lacks_lines_) {
      page_.alert(lacks_places_
                      ? "for each function's file and line, build with -g; for the count and the "
                        "work of each line, with --callcap-lines"
                      : "for the count and the work of each line, build with --callcap-lines",
                  Tone::kWarning);
    }
  }

 private:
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
    lacks_lines_ |= !total.values.has_work;
    lacks_places_ |= function.line == 0;
    is_optimised_ |= std::ranges::any_of(total.values.lines->all, [](const CodeCounts& counts) {
      return counts.code->is_optimised();
    });
    if (!page_.is_for_scripts() && std::exchange(has_printed_, true)) page_.put("");
    page_.say(fmt::format("{}, {}{}{}{}", context_.name_of(total.function),
                          function.line != 0 ? place_text(function.file, function.line) + ", " : "",
                          unsure_mark(total.values.is_inlined), counted(total.values.calls, "call"),
                          total.values.has_work
                              ? fmt::format(", work {} in its own lines",
                                            format_count(total.values.extras[Metric::kWork]))
                              : ""),
              Tone::kStrong);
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
      for (const auto& [number, line] : file.lines) whole += line.total_work();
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
    if (line != nullptr) {
      row.amount({"", "count"}, line->count, Unit::kCount)
          .amount({"", "work"}, line->work, Unit::kCount);
      for (const auto& [name, call] : line->calls)
        calls.push_back(fmt::format("{} {:.0f}", name, call.calls));
    } else {
      row.unknown({"", "count"}).unknown({"", "work"});
    }
    row.text({"", "function"}, context_.name_of(function));
    row.text({"", "callees"}, fmt::to_string(fmt::join(calls, ";"))).text({"", "source"}, text);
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
                               [&](uint32_t one) { return file.lines.at(one).total_work(); });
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

  // `whole` is the function's work, with that of its calls.
  void print_lines(const AnnotatedFile& file, const SourceFile& source, double whole) {
    Table table(page_);
    table.say_nothing_of_marks();
    const auto add_remark = [&](std::string_view text, size_t indent, double work = 0,
                                bool is_estimate = false) {
      table.add([&](Row& row) {
        row.blank({"count", ""});
        if (work != 0) {
          row.amount({"work", ""}, int64_t{std::llround(work)}, Unit::kCount,
                     unsure_mark(is_estimate));
          row.percent(work, whole);
        } else {
          row.blank({"work", ""}).blank({"%", ""});
        }
        row.blank({"line", ""});
        row.text({"source", ""}, text, std::string(indent, ' '), std::string(indent + 2, ' '));
        row.tone = work * 10 > whole ? Tone::kStrong : Tone::kFaint;
      });
    };
    const std::set<uint32_t> chosen = choose_lines(file, source);
    for (const uint32_t number : chosen) {
      if (number != *chosen.begin() && !chosen.contains(number - 1) && !source.lines.empty())
        add_remark("...", 0);
      const auto line = file.lines.find(number);
      const std::string_view text = source.line(number);
      const size_t indent = std::min({text.find_first_not_of(' '), text.size(), page_.width() / 4});
      table.add([&](Row& row) {
        if (line != file.lines.end()) {
          row.amount({"count", ""}, line->second.count, Unit::kCount);
          row.amount({"work", ""}, line->second.work, Unit::kCount);
          row.percent(static_cast<double>(line->second.work), whole);
          if (line->second.total_work() * 10 > whole) row.tone = Tone::kStrong;
        } else {
          row.blank({"count", ""}).blank({"work", ""}).blank({"%", ""});
        }
        row.number({"line", ""}, number != 0 ? std::to_string(number) : "-", "");
        row.text({"source", ""}, trimmed(text), std::string(indent, ' '),
                 std::string(indent + 4, ' '));
      });
      if (line == file.lines.end()) continue;
      for (const auto& [name, call] : line->second.calls) {
        add_remark(describe(name, call), indent + 2, call.has_work ? call.work : 0, call.is_split);
        has_estimates_ |= !call.is_exact || (call.is_split && call.work != 0);
      }
    }
    table.print();
    if (std::ranges::any_of(file.lines,
                            [&](const auto& one) { return !chosen.contains(one.first); }))
      page_.say("(the lines with the most work; see --all)", Tone::kFaint);
  }

  const Context& context_;
  const Query& query_;
  Page& page_;
  Table script_table_;
  std::map<std::pair<std::string, std::string>, SourceFile> files_;
  size_t faults_of_table_ = 0;
  bool has_printed_ = false;
  bool has_estimates_ = false;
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
  std::vector<const FunctionTotal*> totals = ranked_functions(
      query.tree(), SortKey::named(sort.empty() && query.has(Metric::kWork) ? "work" : sort, query,
                                   SortKey::Scope::kSelf));
  std::erase_if(totals, [&](const FunctionTotal* total) {
    return !query.focus.empty() && !query.focus[total->function];
  });
  print_source_of(context, std::move(totals));
}

}  // namespace callcap::views
