// A forked child copies its parent's switches, and each can then flip the other's.
// FUNC: skipped 0
// FUNC: in_child 3
// FUNC: in_parent 2
// ENV: CALLCAP_START=now
#include "../../programs/prelude.h"

LEAF(skipped)
LEAF(in_child)
LEAF(in_parent)

static int to_child[2];
static int to_parent[2];

UNHOOKED static void hand_over(const int* to, const int* from) {
  char token = 0;
  CHECK(write(to[1], &token, 1) == 1 && read(from[0], &token, 1) == 1);
}

UNHOOKED static void child_steps(void) {
  void (*const steps[])(void) = {in_child, skipped, in_child, skipped, in_child};
  for (int step = 0; step < 5; ++step) {
    hand_over(to_parent, to_child);
    steps[step]();
  }
  CHECK(StartProfile(PROFILE_PROCESSLEVEL, getppid()) == PROFILE_OK);
  CHECK(write(to_parent[1], "", 1) == 1);
}

int main(void) {
  CHECK(pipe(to_child) == 0 && pipe(to_parent) == 0);
  StopCAPAll();
  const pid_t child = fork();
  if (child == 0) {
    child_steps();
    return 0;
  }
  char token = 0;
  CHECK(read(to_parent[0], &token, 1) == 1);
  CHECK(StartProfile(PROFILE_PROCESSLEVEL, child) == PROFILE_OK);
  hand_over(to_child, to_parent);
  skipped();
  CHECK(SuspendProfile(PROFILE_THREADLEVEL, child) == PROFILE_OK);
  hand_over(to_child, to_parent);
  CHECK(ResumeProfile(PROFILE_THREADLEVEL, child) == PROFILE_OK);
  hand_over(to_child, to_parent);
  CHECK(StopProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID) == PROFILE_OK);
  hand_over(to_child, to_parent);
  CHECK(StartProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID) == PROFILE_OK);
  hand_over(to_child, to_parent);
  REPEAT (2) in_parent();
  expect_clean_exit(child);
  CHECK(StopProfile(PROFILE_PROCESSLEVEL, child) == PROFILE_ERROR_ID_NOEXIST);
}
