#include "tools/model/line_times.h"

#include <fmt/format.h>

namespace callcap {

SourceLine::Pointer SourceLine::make(SourceLine line) {
  line.id = std::hash<std::string>()(fmt::format("{} {} {} {} {}", line.file, line.md5, line.number,
                                                 line.caller != nullptr ? line.caller->id : 0,
                                                 line.inlined.symbol));
  return std::make_shared<SourceLine>(std::move(line));
}

void LineTimes::add(FunctionIndex function, const LineTime& time) {
  LineTime& sum = functions[function][{time.line->id, time.call}];
  sum = {time.line, time.call, sum.ns + time.ns, sum.variance + time.variance};
}

void LineTimes::add(FunctionIndex function, const OfFunction& times) {
  for (const auto& [key, time] : times) add(function, time);
}

const LineTimes::OfFunction& LineTimes::of(FunctionIndex function) const {
  static const OfFunction kNone;
  const auto found = functions.find(function);
  return found != functions.end() ? found->second : kNone;
}

}  // namespace callcap
