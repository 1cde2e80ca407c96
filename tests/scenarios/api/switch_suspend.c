// Suspend and Resume count, at each level apart, and leave the switches alone.
// FUNC: skipped 0
// FUNC: counted 13
// ENV: CALLCAP_START=now
#include "../../programs/prelude.h"

LEAF(skipped)
LEAF(counted)

#define AT_LEVEL(call) CHECK(call(level, PROFILE_CURRENTID) == PROFILE_OK)

KEEP void try_level(int level) {
  AT_LEVEL(SuspendProfile);
  AT_LEVEL(SuspendProfile);
  AT_LEVEL(ResumeProfile);
  skipped();
  AT_LEVEL(StartProfile);
  skipped();
  AT_LEVEL(ResumeProfile);
  counted();

  AT_LEVEL(ResumeProfile);  // A surplus Resume cancels the next Suspend.
  counted();
  AT_LEVEL(SuspendProfile);
  counted();

  AT_LEVEL(StopProfile);
  AT_LEVEL(ResumeProfile);
  for (int other = PROFILE_GLOBALLEVEL; other <= PROFILE_THREADLEVEL; ++other) {
    if (other != level) StartProfile(other, PROFILE_CURRENTID);
  }
  skipped();
  AT_LEVEL(SuspendProfile);
  AT_LEVEL(StartProfile);
  counted();
}

int main(void) {
  for (int level = PROFILE_GLOBALLEVEL; level <= PROFILE_THREADLEVEL; ++level) try_level(level);
  SuspendCAP();
  ResumeCAPAll();
  skipped();
  ResumeCAP();
  SuspendCAPAll();
  counted();
}
