#include "runtime/core/collector.h"

namespace callcap::runtime {

extern const Collector kPatternCollector, kCounterCollector, kTraceCollector, kAllocationCollector;

const Collector* const kCollectors[] = {&kPatternCollector, &kCounterCollector, &kTraceCollector,
                                        &kAllocationCollector, nullptr};

}  // namespace callcap::runtime
