/* A row for the test or the benchmark that is running, with all threads. See docs/suites.md. */
#ifndef CALLCAP_CASE_H
#define CALLCAP_CASE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the one before. The name is copied, and may be null if it is given later. */
void callcap_case_begin(const char* name);
void callcap_case_name(const char* name);
/* Adds to its runs, which comparisons divide its cost by. */
void callcap_case_count(unsigned long long runs);
void callcap_case_end(void);

#ifdef __cplusplus
}
#endif

#ifdef CALLCAP_DISABLE
#include "disabled.h"
#define callcap_case_begin(...) CALLCAP_NOTHING(0, callcap_case_begin(__VA_ARGS__))
#define callcap_case_name(...) CALLCAP_NOTHING(0, callcap_case_name(__VA_ARGS__))
#define callcap_case_count(...) CALLCAP_NOTHING(0, callcap_case_count(__VA_ARGS__))
#define callcap_case_end() callcap_nothing(0)
#endif

#endif
