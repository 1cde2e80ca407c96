// Field numbers are those of pprof's profile.proto.
#include <zlib.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "support/strings.h"
#include "tools/exports/exports.h"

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
  PprofWriter(const Profile& profile, std::ostream& out) : profile_(profile), out_(out) {
    constexpr int kGzipWithLargestWindow = 16 + MAX_WBITS;
    deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kGzipWithLargestWindow, 8, Z_DEFAULT_STRATEGY);
    index_of("");
  }
  PprofWriter(const PprofWriter&) = delete;
  PprofWriter& operator=(const PprofWriter&) = delete;
  ~PprofWriter() { deflateEnd(&stream_); }

  void write(const Metric& shown_first) {
    for (const Metric& metric : profile_.metrics()) {
      add_message(kSampleType, {index_of(metric.name), index_of(unit_name(metric.unit))});
    }
    // A mapping that has its functions, files and lines tells pprof not to look for the binary.
    add_message(kMapping, {1, 0, 0, 0, index_of(profile_.processes.front().program), 0, 1, 1, 1});
    for (FunctionIndex function = 0; function < profile_.functions.size(); ++function)
      add_function(function);
    for (const ThreadGroup& group : profile_.groups) add_samples(group);
    for (const std::string& warning : profile_.warnings)
      add_number(kComment, index_of("warning: " + warning));
    if (profile_.has_times()) add_number(kDuration, profile_.end_ns() - profile_.start_ns());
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
    const Function& function = profile_.functions[index];
    const uint64_t id = index + 1;
    add_message(kFunction, {id, index_of(profile_.names[index].brief), index_of(function.symbol),
                            index_of(function.file), function.line});
    std::string location = message_of({id, 1});
    pbf_writer(location).add_message(4, message_of({id, function.line}));
    pbf_writer(pending_).add_message(kLocation, location);
  }

  void add_samples(const ThreadGroup& group) {
    const Process& process = profile_.processes[profile_.threads[group.threads.front()].process];
    std::string labels;
    pbf_writer(labels).add_message(3, message_of({index_of("thread"), index_of(group.label)}));
    pbf_writer(labels).add_message(3, message_of({index_of("process"), index_of(process.label())}));
    const std::vector<Metric> metrics = profile_.metrics();
    std::vector<uint64_t> stack;
    std::vector<int64_t> values(metrics.size());
    Children(group.tree)
        .walk(
            [&](PathIndex index) {
              stack.push_back(group.tree[index].function + 1);
              if (group.tree[index].values.is_zero()) return;
              std::ranges::transform(metrics, values.begin(), [&](const Metric& metric) {
                return metric.self(group.tree[index].values);
              });
              std::string sample = labels;
              pbf_writer(sample).add_packed_uint64(1, stack.rbegin(), stack.rend());
              pbf_writer(sample).add_packed_int64(2, values.begin(), values.end());
              pbf_writer(pending_).add_message(kSample, sample);
              if (pending_.size() > sizeof compressed_) compress(Z_NO_FLUSH);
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

  const Profile& profile_;
  std::ostream& out_;
  std::unordered_map<std::string, uint64_t> strings_;
  std::string pending_;
  z_stream stream_{};
  char compressed_[1U << 16U] = {};
};

}  // namespace

void write_pprof(const Profile& profile, const Metric& metric, std::ostream& out) {
  PprofWriter(profile, out).write(metric);
}

}  // namespace callcap::exports
