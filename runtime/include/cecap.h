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

#ifdef __cplusplus
}
#endif

#endif
