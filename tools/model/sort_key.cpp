#include "tools/model/sort_key.h"

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap {

SortKey SortKey::named(std::string_view name, const Profile& profile, Scope default_scope) {
  const std::string word = lowercase(trimmed(name));
  const Metric first = !profile.has_times() && profile.has_metric("work")
                           ? profile.metric_named("work")
                           : profile.metrics().front();
  if (word.empty()) return {first, default_scope};
  if (word == "total") return {first, Scope::kTotal};
  if (word == "self") return {first, Scope::kSelf};
  if (word == "self_work") return {profile.metric_named("work"), Scope::kSelf};
  if (word == "self_cpu") return {profile.metric_named("cpu"), Scope::kSelf};
  if (word == "calls") return {profile.metric_named(word), Scope::kSelf};
  if (word == "p50" || word == "p90" || word == "p99")
    return {profile.metric_named("time"), Scope::kPercentile,
            static_cast<unsigned>(std::stoi(word.substr(1)))};
  if (word != "longest") return {profile.metric_named(name), default_scope};
  if (!profile.has_longest()) {
    throw Failure("this recording has no longest calls; {}", how_to_record(word));
  }
  return {Metric::time(), Scope::kLongest};
}

}  // namespace callcap
