#include "runtime/core/collector.h"

namespace callcap::runtime {

extern const Collector kPatternCollector, kCounterCollector, kTraceCollector, kAllocationCollector,
    kAccountCollector, kThreadNameCollector;

const Collector* const kCollectors[] = {
    &kPatternCollector, &kCounterCollector,    &kTraceCollector, &kAllocationCollector,
    &kAccountCollector, &kThreadNameCollector, nullptr};

}  // namespace callcap::runtime
