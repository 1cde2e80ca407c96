// Every row of the tables of return codes outside mode never, and the order of the rows.
// PATH: main;switches 1
// PATH: main;marks 1
// PATH: main;names 1
// ENV: CALLCAP_START=now
#include "../../programs/prelude.h"

_Static_assert(PROFILE_OK == 0 && PROFILE_ERROR_NOT_YET_IMPLEMENTED == 1 &&
                   PROFILE_ERROR_MODE_NEVER == 2 && PROFILE_ERROR_LEVEL_NOEXIST == 3 &&
                   PROFILE_ERROR_ID_NOEXIST == 4,
               "");
_Static_assert(MARK_OK == 0 && MARK_ERROR_MODE_NEVER == 1 && MARK_ERROR_MODE_OFF == 2 &&
                   MARK_ERROR_MARKER_RESERVED == 3 && MARK_TEXTTOOLONG == 4,
               "");
_Static_assert(NAME_OK == 0 && NAME_ERROR_TEXTTRUNCATED == 1 && NAME_ERROR_REDEFINITION == 2 &&
                   NAME_ERROR_LEVEL_NOEXIST == 3 && NAME_ERROR_ID_NOEXIST == 4 &&
                   NAME_ERROR_INVALID_NAME == 5,
               "");

enum {
  kGlobal = PROFILE_GLOBALLEVEL,
  kProcess = PROFILE_PROCESSLEVEL,
  kThread = PROFILE_THREADLEVEL
};
#define SELF PROFILE_CURRENTID

KEEP void switches(void) {
  int (*const calls[])(int, unsigned long) = {StopProfile, SuspendProfile, ResumeProfile,
                                              StartProfile};
  for (int index = 0; index < 4; ++index) {
    int (*const call)(int, unsigned long) = calls[index];
    CHECK(call(0, SELF) == PROFILE_ERROR_LEVEL_NOEXIST &&
          call(4, 0) == PROFILE_ERROR_LEVEL_NOEXIST);
    for (int level = kGlobal; level <= kThread; ++level) {
      CHECK(call(level, 0) == PROFILE_ERROR_ID_NOEXIST);
      CHECK(call(level, getppid()) == PROFILE_ERROR_ID_NOEXIST);
      CHECK(call(level, 0x7ffffff0) == PROFILE_ERROR_ID_NOEXIST);
      CHECK(call(level, SELF) == PROFILE_OK && call(level, (unsigned long)-1) == PROFILE_OK);
    }
    CHECK(call(kGlobal, getpid()) == PROFILE_ERROR_ID_NOEXIST);
    CHECK(call(kProcess, getpid()) == PROFILE_OK && call(kThread, gettid()) == PROFILE_OK);
  }
}

KEEP void marks(void) {
  char text[257] = {0};
  memset(text, 'x', 255);
  CHECK(MarkCAP(1) == MARK_OK && MarkProfile(1) == MARK_OK);
  CHECK(CommentMarkProfile(2, NULL) == MARK_OK && CommentMarkProfile(2, text) == MARK_OK);
  CHECK(CommentMarkAtProfile(-5, 3, text) == MARK_OK);
  text[255] = 'x';
  CHECK(CommentMarkProfile(2, text) == MARK_TEXTTOOLONG);
  CHECK(CommentMarkAtProfile(0, 3, text) == MARK_TEXTTOOLONG);
  for (int level = kGlobal; level <= kThread; ++level) {
    SuspendProfile(level, SELF);
    CHECK(MarkProfile(1) == MARK_ERROR_MODE_OFF &&
          CommentMarkProfile(1, text) == MARK_ERROR_MODE_OFF);
    CHECK(MarkProfile(0) == MARK_ERROR_MARKER_RESERVED);
    ResumeProfile(level, SELF);
    StopProfile(level, SELF);
    CHECK(CommentMarkAtProfile(0, 1, "") == MARK_ERROR_MODE_OFF);
    StartProfile(level, SELF);
  }
  CHECK(CommentMarkProfile(-1, text) == MARK_ERROR_MARKER_RESERVED);
  CHECK(CommentMarkAtProfile(0, 0, "") == MARK_ERROR_MARKER_RESERVED);
}

KEEP void names(void) {
  CHECK(NameProfile(NULL, 0, 0) == NAME_ERROR_LEVEL_NOEXIST);
  CHECK(NameProfile(NULL, kThread, 0) == NAME_ERROR_ID_NOEXIST);
  CHECK(NameProfile("x", kProcess, getppid()) == NAME_ERROR_ID_NOEXIST);
  CHECK(NameProfile("x", kGlobal, getpid()) == NAME_ERROR_ID_NOEXIST);
  const char* const invalid[] = {
      NULL,   "",         "a\tb",     "\x7f",         "\xc2\x85",
      "\xff", "\xc0\xaf", "\xe2\x82", "\xed\xa0\x80", "a control character past the cut counts\n"};
  for (size_t index = 0; index < sizeof invalid / sizeof *invalid; ++index) {
    CHECK(NameProfile(invalid[index], kThread, SELF) == NAME_ERROR_INVALID_NAME);
  }
  StopCAP();
  CHECK(NameProfile("exactly thirty-one bytes long !", kThread, SELF) == NAME_OK);
  CHECK(NameProfile("exactly thirty-one bytes long !", kThread, gettid()) ==
        NAME_ERROR_REDEFINITION);
  CHECK(NameProfile("", kThread, SELF) == NAME_ERROR_INVALID_NAME);
  CHECK(NameProfile("exactly thirty-two bytes long !!", kProcess, SELF) ==
        NAME_ERROR_TEXTTRUNCATED);
  CHECK(NameProfile("exactly thirty-two bytes long !!", kProcess, SELF) == NAME_ERROR_REDEFINITION);
  CHECK(NameProfile("größe 測定", kGlobal, SELF) == NAME_OK);
}

int main(void) {
  errno = EDOM;
  switches();
  marks();
  names();
  CHECK(errno == EDOM);
}
