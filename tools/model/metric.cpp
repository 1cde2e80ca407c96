#include "tools/model/metric.h"

#include <algorithm>

namespace callcap {
namespace {

constexpr const char* kUseSampler = "record with `callcap record`, in mode adaptive";

constexpr struct BuiltIn {
  Metric::Id id;
  const char* name;
  Unit unit;
  const char* how_to_record;
  bool is_column = true;
} kBuiltIns[] = {
    {Metric::kTime, "time", Unit::kTime,
     "it was made in mode counts, so use calls, or record in mode adaptive"},
    {Metric::kCalls, "calls", Unit::kCount,
     "a range of times has no counts, so cut between two marks"},
    {Metric::kCpu, "cpu", Unit::kTime, kUseSampler},
    {Metric::kWait, "wait", Unit::kTime, kUseSampler},
    {Metric::kWork, "work", Unit::kCount, "build with --callcap-lines, and record again"},
    {Metric::kAllocs, "allocs", Unit::kCount, "record with --prof permethodalloc"},
    {Metric::kBytes, "bytes", Unit::kBytes, "record with --prof permethodalloc"},
    {Metric::kLive, "live", Unit::kBytes, "record with --prof heapdump"},
    {Metric::kLiveBlocks, "live_blocks", Unit::kCount, "record with --prof heapdump", false},
    {Metric::kSamples, "samples", Unit::kCount, "record with --prof sample"}};

const BuiltIn& line_of(Metric::Id id) { return *std::ranges::find(kBuiltIns, id, &BuiltIn::id); }

bool is_unsure(const Metric& metric, const Cost& cost, float time_variance) {
  const double amount = metric.size_of(cost);
  const auto ns = static_cast<double>(cost.ns);
  if (!metric.is_sampled() || amount == 0 || ns == 0) return false;
  const double of_state = metric.id == Metric::kTime ? 0 : cost.doubt.state / (amount * amount);
  return may_be_far_off(time_variance / (ns * ns) + of_state);
}

}  // namespace

Metric::Metric(Id built_in)
    : id(built_in),
      name(line_of(id).name),
      unit(line_of(id).unit),
      is_column(line_of(id).is_column) {}

bool Metric::is_self_unsure(const Values& values) const {
  return is_unsure(*this, values, values.doubt.time);
}

bool Metric::is_total_unsure(const Values& values, const Cost& total) const {
  if (total.lacks_folded(0.1F) && !(values.has_folded_time && is_sampled())) return true;
  // The samples of a timed path's callees only divide a total that was measured.
  return is_unsure(*this, total, values.total_sampled ? total.doubt.time : 0);
}

const char* how_to_record(Metric::Id id) { return line_of(id).how_to_record; }

std::optional<Metric> built_in_metric(std::string_view name) {
  const auto* line = std::ranges::find(kBuiltIns, name, &BuiltIn::name);
  return line != std::end(kBuiltIns) ? std::optional(Metric(line->id)) : std::nullopt;
}

}  // namespace callcap
