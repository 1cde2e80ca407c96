// For code that expects its timers to be off unless MDF_PROFILER_ENABLED says otherwise.
#ifndef CALLCAP_CM_PERF_STATISTICS_H
#define CALLCAP_CM_PERF_STATISTICS_H

#if defined(MDF_PROFILER_ENABLED) && MDF_PROFILER_ENABLED
#include "callcap/api_stats.hpp"
#else
#define CALLCAP_API_SCOPE(name)
#define INSERT_PROFILER_RECORD()
#endif

#endif
