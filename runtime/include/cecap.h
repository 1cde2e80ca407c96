/* Controls callcap from inside a program: switches, marks and names. See docs/api.md. */
#ifndef __CECAP_H__
#define __CECAP_H__

#define PROFILE_GLOBALLEVEL 1
#define PROFILE_PROCESSLEVEL 2
#define PROFILE_THREADLEVEL 3
#define PROFILE_CURRENTID ((unsigned long)0xFFFFFFFF)

/* Results of StartProfile, StopProfile, SuspendProfile and ResumeProfile. */
#define PROFILE_OK 0
#define PROFILE_ERROR_NOT_YET_IMPLEMENTED 1
#define PROFILE_ERROR_MODE_NEVER 2
#define PROFILE_ERROR_LEVEL_NOEXIST 3
#define PROFILE_ERROR_ID_NOEXIST 4

/* Results of the three mark calls. */
#define MARK_OK 0
#define MARK_ERROR_MODE_NEVER 1
#define MARK_ERROR_MODE_OFF 2
#define MARK_ERROR_MARKER_RESERVED 3
#define MARK_TEXTTOOLONG 4

/* Results of NameProfile. */
#define NAME_OK 0
#define NAME_ERROR_TEXTTRUNCATED 1
#define NAME_ERROR_REDEFINITION 2
#define NAME_ERROR_LEVEL_NOEXIST 3
#define NAME_ERROR_ID_NOEXIST 4
#define NAME_ERROR_INVALID_NAME 5

#define StartCAP() StartProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID)
#define StopCAP() StopProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID)
#define SuspendCAP() SuspendProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID)
#define ResumeCAP() ResumeProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID)
#define StartCAPAll() StartProfile(PROFILE_PROCESSLEVEL, PROFILE_CURRENTID)
#define StopCAPAll() StopProfile(PROFILE_PROCESSLEVEL, PROFILE_CURRENTID)
#define SuspendCAPAll() SuspendProfile(PROFILE_PROCESSLEVEL, PROFILE_CURRENTID)
#define ResumeCAPAll() ResumeProfile(PROFILE_PROCESSLEVEL, PROFILE_CURRENTID)
#define MarkCAP(mark) MarkProfile(mark)

#ifndef USER_COUNTER_INFO_DEFINED
#define USER_COUNTER_INFO_DEFINED
enum UserCounterType {
  MonotonicallyIncreasing,
  MonotonicallyDecreasing,
  RandomIncreasing,
  RandomDecreasing,
  RandomI
};
typedef signed long long COUNTER, *PCOUNTER;
typedef struct _USERCOUNTERINFO {
  unsigned long dwSize;       /* sizeof(USERCOUNTERINFO) */
  char szCounterFuncName[32]; /* The reader's symbol, if none is passed. */
  enum UserCounterType ct;
  char szName[32];
  int bSynchronized; /* Nonzero if threads may call the reader at the same time. */
} USERCOUNTERINFO, *PUSERCOUNTERINFO;
#endif

/* For a naked reader: push cx, bx and bp; pop them and return. As bytes, which are the same on
   x86-64 and i386 and in both assembly dialects. On AArch64 they save x29 and x30. */
#ifdef __aarch64__
#define COUNTER_FUNCTION_PROLOGE __asm__("stp x29, x30, [sp, #-16]!");
#define COUNTER_FUNCTION_EPILOGE __asm__("ldp x29, x30, [sp], #16; ret");
#else
#define COUNTER_FUNCTION_PROLOGE __asm__(".byte 0x51, 0x53, 0x55");
#define COUNTER_FUNCTION_EPILOGE __asm__(".byte 0x5d, 0x5b, 0x59, 0xc3");
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* dwId is a pid, a tid from gettid, or PROFILE_CURRENTID. A program that contains a call to
   StartProfile records nothing until it makes one. */
int StartProfile(int nLevel, unsigned long dwId);
int StopProfile(int nLevel, unsigned long dwId);
int SuspendProfile(int nLevel, unsigned long dwId);
int ResumeProfile(int nLevel, unsigned long dwId);

/* lMarker must be positive. dnTimestamp is in nanoseconds of CLOCK_MONOTONIC. */
int MarkProfile(long lMarker);
int CommentMarkProfile(long lMarker, const char* szComment);
int CommentMarkAtProfile(long long dnTimestamp, long lMarker, const char* szComment);

int NameProfile(const char* pszName, int nLevel, unsigned long dwId);

/* Put around a call to count it even though its target has no hooks. */
void _CAP_Start_Profiling(void* pCurrentFunction, void* pTargetFunction);
void _CAP_End_Profiling(void* pCurrentFunction);

/* Returns the counter's index, or -1 with errno set. */
int RegisterUserCounter(const USERCOUNTERINFO* info, COUNTER (*read)(void));

#ifdef __cplusplus
}
#endif

#ifdef CALLCAP_DISABLE
#include "callcap/disabled.h"
#define StartProfile(...) CALLCAP_NOTHING(PROFILE_ERROR_MODE_NEVER, StartProfile(__VA_ARGS__))
#define StopProfile(...) CALLCAP_NOTHING(PROFILE_ERROR_MODE_NEVER, StopProfile(__VA_ARGS__))
#define SuspendProfile(...) CALLCAP_NOTHING(PROFILE_ERROR_MODE_NEVER, SuspendProfile(__VA_ARGS__))
#define ResumeProfile(...) CALLCAP_NOTHING(PROFILE_ERROR_MODE_NEVER, ResumeProfile(__VA_ARGS__))
#define MarkProfile(...) CALLCAP_NOTHING(MARK_ERROR_MODE_NEVER, MarkProfile(__VA_ARGS__))
#define CommentMarkProfile(...) \
  CALLCAP_NOTHING(MARK_ERROR_MODE_NEVER, CommentMarkProfile(__VA_ARGS__))
#define CommentMarkAtProfile(...) \
  CALLCAP_NOTHING(MARK_ERROR_MODE_NEVER, CommentMarkAtProfile(__VA_ARGS__))
#define NameProfile(...) CALLCAP_NOTHING(NAME_OK, NameProfile(__VA_ARGS__))
#define _CAP_Start_Profiling(...) CALLCAP_NOTHING(0, _CAP_Start_Profiling(__VA_ARGS__))
#define _CAP_End_Profiling(...) CALLCAP_NOTHING(0, _CAP_End_Profiling(__VA_ARGS__))
#define RegisterUserCounter(...) CALLCAP_NOTHING(0, RegisterUserCounter(__VA_ARGS__))
#endif

#endif
