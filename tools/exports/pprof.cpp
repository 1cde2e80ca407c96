// Field numbers are those of pprof's profile.proto.
#include <zlib.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <unordered_map>

#include "common/support/strings.h"
#include "tools/exports/exports.h"
#include "tools/model/dealer.h"
#include "tools/queries/call_sites.h"
#include "tools/queries/timed_lines.h"

namespace callcap::exports {
namespace {

using protozero::pbf_writer;

enum ProfileField : protozero::pbf_tag_type {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kDuration = 10,
  kComment = 13,
  kDefaultSampleType = 14,
};

// Fields of one message may come in any order, so it is compressed a piece at a time.
class PprofWriter {
 public:
  PprofWriter(const Query& query, std::ostream& out)
      : query_(query),
        metrics_(query.metrics()),
        functions_(query.functions),
        names_(query.names),
        out_(out) {
    constexpr int kGzipWithLargestWindow = 16 + MAX_WBITS;
    deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kGzipWithLargestWindow, 8, Z_DEFAULT_STRATEGY);
    index_of("");
  }
  PprofWriter(const PprofWriter&) = delete;
  PprofWriter& operator=(const PprofWriter&) = delete;
  ~PprofWriter() { deflateEnd(&stream_); }

  void write(const Metric& shown_first) {
    for (const Metric& metric : metrics_) {
      add_message(kSampleType, {index_of(metric.name), index_of(unit_name(metric.unit))});
    }
    // A mapping that has its functions, files and lines tells pprof not to look for the binary.
    add_message(kMapping, {1, 0, 0, 0, index_of(query_.processes.front().program), 0, 1, 1, 1});
    name_inlined_functions();
    for (FunctionIndex function = 0; function < query_.functions.size(); ++function)
      add_function(function);
    for (const Query::Group& group : query_.groups) add_samples(group);
    for (const Warning& warning : query_.warnings)
      add_number(kComment, index_of("warning: " + warning.text));
    if (query_.has_times()) add_number(kDuration, query_.end_ns() - query_.start_ns());
    add_number(kDefaultSampleType, index_of(shown_first.name));
    compress(Z_FINISH);
  }

 private:
  uint64_t index_of(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) pbf_writer(pending_).add_string(kString, printable(text));
    return entry->second;
  }

  void add_number(ProfileField field, uint64_t number) {
    pbf_writer(pending_).add_uint64(field, number);
  }

  // Its fields are numbered from 1.
  static std::string message_of(std::initializer_list<uint64_t> numbers) {
    std::string message;
    protozero::pbf_tag_type field = 0;
    for (const uint64_t number : numbers) pbf_writer(message).add_uint64(++field, number);
    return message;
  }

  void add_message(ProfileField field, std::initializer_list<uint64_t> numbers) {
    pbf_writer(pending_).add_message(field, message_of(numbers));
  }

  void add_function(FunctionIndex index) {
    const Function& function = query_.functions[index];
    std::string location = message_of({index + 1, 1});
    pbf_writer(location).add_message(4,
                                     message_of({id_in_file(index, function.file), function.line}));
    pbf_writer(pending_).add_message(kLocation, location);
  }

  using LocationKey = std::tuple<FunctionIndex, uint64_t, uint32_t, uint32_t>;
  std::pair<std::map<LocationKey, uint64_t>::iterator, bool> add_location_key(
      const LocationKey& key) {
    return locations_.try_emplace(key, query_.functions.size() + locations_.size() + 1);
  }

  // Both are for a line of `function`, with the calls that were inlined there.
  uint64_t location_of(FunctionIndex function, const SourceLine& innermost) {
    const auto [entry, is_new] = add_location_key({function, innermost.id, UINT32_MAX, 0});
    if (!is_new) return entry->second;
    std::string location = message_of({entry->second, 1});
    for (const SourceLine* line = &innermost; line != nullptr; line = line->caller.get()) {
      const FunctionIndex owner =
          line->caller != nullptr ? functions_.intern_inlined(line->inlined) : function;
      pbf_writer(location).add_message(4,
                                       message_of({id_in_file(owner, line->file), line->number}));
    }
    pbf_writer(pending_).add_message(kLocation, location);
    return entry->second;
  }

  uint64_t location_of(FunctionIndex function, const Code& code, uint32_t scope,
                       uint32_t position) {
    const auto [entry, is_new] = add_location_key({function, code.id, scope, position});
    if (!is_new) return entry->second;
    std::string location = message_of({entry->second, 1});
    for (;; position = code.scopes[code.positions[position].scope].call) {
      const Code::Position& place = code.positions[position];
      const bool is_own = place.scope <= scope;
      const FunctionIndex owner = is_own ? function : code.intern_inlined(place.scope, functions_);
      const uint64_t id = id_in_file(owner, code.file_of(position).path);
      pbf_writer(location).add_message(4, message_of({id, place.line}));
      if (is_own) break;
    }
    pbf_writer(pending_).add_message(kLocation, location);
    return entry->second;
  }

  // pprof takes a line's file from its function.
  uint64_t id_in_file(FunctionIndex function, const std::string& file) {
    const auto [entry, is_new] = ids_.try_emplace({function, file}, ids_.size() + 1);
    if (!is_new) return entry->second;
    const Function& about = functions_[function];
    // pprof takes a name that equals the symbol for C++, and strips what stands in brackets.
    const std::string& name = names_[function].brief;
    const bool would_be_stripped =
        name == printable(about.symbol) && name.find_first_of("<>[]:(") != std::string::npos;
    add_message(kFunction,
                {entry->second, index_of(name), index_of(would_be_stripped ? "" : about.symbol),
                 index_of(file), about.line});
    return entry->second;
  }

  // pprof tells functions apart by their names, so inlined ones must differ from all others too.
  void name_inlined_functions() {
    std::set<uint64_t> seen;
    for (const auto& [function, times] : query_.line_times.functions) {
      for (const auto& [key, time] : times) {
        for (const SourceLine* line = time.line.get(); line->caller != nullptr;
             line = line->caller.get())
          functions_.intern_inlined(line->inlined);
      }
    }
    for (const Query::Group& group : query_.groups) {
      if (!query_.has(Metric::kWork)) break;
      for (const FunctionTotal& total : group.tree->functions()) {
        for (const CodeCounts& counts : total.values.lines->all) {
          if (!seen.insert(counts.code->id).second) continue;
          for (uint32_t scope = 1; scope < counts.code->scopes.size(); ++scope)
            counts.code->intern_inlined(scope, functions_);
        }
      }
    }
    if (functions_.size() == names_.size()) return;
    const std::vector<FunctionNames> all = name_functions(functions_);
    // A merged template has a name that cannot be made from its symbol.
    for (FunctionIndex function = 0; function < all.size(); ++function) {
      if (function == names_.size()) names_.emplace_back();
      if (!functions_[function].symbol.ends_with("<>")) names_[function] = all[function];
    }
  }

  // A path has one stack, so all of it goes under the line that called it most.
  uint64_t location_of_call(const CallTree& tree, PathIndex path) {
    const FunctionIndex caller = tree[tree[path].parent].function;
    const std::vector<SiteShare> sites = sites_of(tree, path, query_.functions);
    if (sites.empty()) return caller + 1;
    const SiteShare& site = *std::ranges::max_element(sites, {}, &SiteShare::share);
    return location_of(caller, *site.code, site.scope, site.position);
  }

  void add_sample(const std::string& labels, const std::vector<uint64_t>& stack,
                  const Cost& values) {
    if (values.is_zero()) return;
    std::vector<int64_t> numbers;
    numbers.reserve(metrics_.size());
    for (const Metric& metric : metrics_) numbers.push_back(metric.of(values));
    std::string sample = labels;
    pbf_writer(sample).add_packed_uint64(1, stack.rbegin(), stack.rend());
    pbf_writer(sample).add_packed_int64(2, numbers.begin(), numbers.end());
    pbf_writer(pending_).add_message(kSample, sample);
    if (pending_.size() > sizeof compressed_) compress(Z_NO_FLUSH);
  }

  struct SampledLines {
    std::vector<LineTime> lines;
    Dealer dealer;  // Its last part is for the time that no line has.
  };

  std::optional<SampledLines>& sampled_lines_of(FunctionIndex function) {
    const auto [entry, is_new] = sampled_lines_.try_emplace(function);
    if (!is_new || query_.line_times.of(function).empty()) return entry->second;
    TimedLines timed = timed_lines_of(query_, function);
    std::vector<double> weights;
    std::ranges::transform(timed.own, std::back_inserter(weights), &LineTime::ns);
    weights.push_back(std::max(
        static_cast<double>(query_.tree().function(function).values.cpu_ns) - timed.own_ns, 1e-3));
    return entry->second = {std::move(timed.own), Dealer(std::move(weights))};
  }

  // Work and processor time are known by line. All else stands on the function's first.
  void add_path(const std::string& labels, std::vector<uint64_t>& stack, const Path& path) {
    Cost rest = path.values;
    for (const CodeCounts& counts : path.values.lines->all) {
      for (const CodeCounts::Item& item : counts.items) {
        if (item.work == 0) continue;
        Cost line;
        line.extras.add(Metric::kWork, item.work);
        rest.extras.add(Metric::kWork, -item.work);
        stack.back() = location_of(path.function, *counts.code, counts.scope, item.index);
        add_sample(labels, stack, line);
      }
    }
    if (std::optional<SampledLines>& sampled = sampled_lines_of(path.function)) {
      sampled->dealer.deal(rest.cpu_ns, [&](size_t line, uint64_t ns) {
        if (line == sampled->lines.size()) return;
        rest.ns -= ns;
        rest.cpu_ns -= ns;
        stack.back() = location_of(path.function, *sampled->lines[line].line);
        add_sample(labels, stack, {.ns = ns, .cpu_ns = ns});
      });
    }
    stack.back() = path.function + 1;
    add_sample(labels, stack, rest);
  }

  void add_samples(const Query::Group& group) {
    const Process& process = query_.process_of(group.threads.front());
    std::string labels;
    pbf_writer(labels).add_message(3, message_of({index_of("thread"), index_of(group.label)}));
    pbf_writer(labels).add_message(3, message_of({index_of("process"), index_of(process.label())}));
    std::vector<uint64_t> stack;
    group.tree->children().walk(
        [&](PathIndex index) {
          if (!stack.empty()) stack.back() = location_of_call(group.tree->paths(), index);
          stack.emplace_back();
          add_path(labels, stack, (*group.tree)[index]);
        },
        [&](PathIndex /*index*/) { stack.pop_back(); });
  }

  void compress(int flush) {
    stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
    stream_.avail_in = pending_.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(compressed_);
      stream_.avail_out = sizeof compressed_;
      deflate(&stream_, flush);
      out_.write(compressed_, sizeof compressed_ - stream_.avail_out);
    } while (stream_.avail_out == 0);
    pending_.clear();
  }

  const Query& query_;
  std::vector<Metric> metrics_;
  FunctionTable functions_;  // These two have inlined functions too.
  std::vector<FunctionNames> names_;
  std::ostream& out_;
  std::map<LocationKey, uint64_t> locations_;
  std::unordered_map<FunctionIndex, std::optional<SampledLines>> sampled_lines_;
  std::map<std::pair<FunctionIndex, std::string>, uint64_t> ids_;
  std::unordered_map<std::string, uint64_t> strings_;
  std::string pending_;
  z_stream stream_{};
  char compressed_[1U << 16U] = {};
};

}  // namespace

void write_pprof(const Query& query, const Metric& metric, std::ostream& out) {
  PprofWriter(query, out).write(metric);
}

}  // namespace callcap::exports
