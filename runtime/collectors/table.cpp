#include "runtime/core/collector.h"

namespace callcap::runtime {

extern const Collector kPatternCollector, kCounterCollector, kTraceCollector, kAllocationCollector,
    kAccountCollector;

const Collector* const kCollectors[] = {&kPatternCollector,    &kCounterCollector, &kTraceCollector,
                                        &kAllocationCollector, &kAccountCollector, nullptr};

}  // namespace callcap::runtime
