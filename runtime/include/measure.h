/* Times named incidents, and keeps a log and statistics of them. See docs/measure.md. */
#ifndef __MEASURE__
#define __MEASURE__

#include <stdio.h>

#define MSR_RESET_ALL 0
#define MSR_PAUSE 1
#define MSR_RUN 2

#ifdef __cplusplus
extern "C" {
#endif

typedef void MSR_DUMPPROC(FILE* hFile);
typedef void MSR_CONTROLPROC(int iAction);

void Msr_Init(void);
void Msr_Terminate(void);
int Msr_Register(const char* Incident);
void Msr_Reset(int Id);
void Msr_Control(int iAction);
void Msr_Start(int Id);
void Msr_Stop(int Id);
void Msr_Note(int Id);
void Msr_Integer(int Id, int n);
void Msr_Dump(FILE* hFile);
void Msr_DumpStats(FILE* hFile);

#ifdef __cplusplus
}
#endif

#if defined(PERF) && !defined(CALLCAP_DISABLE)
#define MSR_INIT() Msr_Init()
#define MSR_TERMINATE() Msr_Terminate()
#define MSR_REGISTER(a) Msr_Register(a)
#define MSR_RESET(a) Msr_Reset(a)
#define MSR_CONTROL(a) Msr_Control(a)
#define MSR_START(a) Msr_Start(a)
#define MSR_STOP(a) Msr_Stop(a)
#define MSR_NOTE(a) Msr_Note(a)
#define MSR_INTEGER(a, b) Msr_Integer(a, b)
#define MSR_DUMP(a) Msr_Dump(a)
#define MSR_DUMPSTATS(a) Msr_DumpStats(a)
#else
#define MSR_INIT() ((void)0)
#define MSR_TERMINATE() ((void)0)
#define MSR_REGISTER(a) 0
#define MSR_RESET(a) ((void)0)
#define MSR_CONTROL(a) ((void)0)
#define MSR_START(a) ((void)0)
#define MSR_STOP(a) ((void)0)
#define MSR_NOTE(a) ((void)0)
#define MSR_INTEGER(a, b) ((void)0)
#define MSR_DUMP(a) ((void)0)
#define MSR_DUMPSTATS(a) ((void)0)
#endif

#ifdef CALLCAP_DISABLE
#include "callcap/disabled.h"
#define Msr_Init() callcap_nothing(0)
#define Msr_Terminate() callcap_nothing(0)
#define Msr_Register(...) CALLCAP_NOTHING(0, Msr_Register(__VA_ARGS__))
#define Msr_Reset(...) CALLCAP_NOTHING(0, Msr_Reset(__VA_ARGS__))
#define Msr_Control(...) CALLCAP_NOTHING(0, Msr_Control(__VA_ARGS__))
#define Msr_Start(...) CALLCAP_NOTHING(0, Msr_Start(__VA_ARGS__))
#define Msr_Stop(...) CALLCAP_NOTHING(0, Msr_Stop(__VA_ARGS__))
#define Msr_Note(...) CALLCAP_NOTHING(0, Msr_Note(__VA_ARGS__))
#define Msr_Integer(...) CALLCAP_NOTHING(0, Msr_Integer(__VA_ARGS__))
#define Msr_Dump(...) CALLCAP_NOTHING(0, Msr_Dump(__VA_ARGS__))
#define Msr_DumpStats(...) CALLCAP_NOTHING(0, Msr_DumpStats(__VA_ARGS__))
#endif

#endif
