// Makes the calls that a script on stdin asks for:
//
//   a-e  call that function     .  return          1-3  throw to that many frames up
//   4-6  longjmp 1 to 3 up      S X  Start, Stop   U R  Suspend, Resume
//   s x u r  the same for the process
#include <csetjmp>

#include "prelude.h"

static std::jmp_buf frames[1024];

extern "C" void a(int), b(int), c(int), d(int), e(int);

[[gnu::always_inline]] UNHOOKED static inline void obey(int depth) {
  constexpr void (*kFunctions[])(int) = {a, b, c, d, e};
  for (int order = 0; (order = getchar()) != EOF && order != '.';) {
    if (order >= '1' && order <= '3') throw depth - (order - '0');
    if (order >= '4' && order <= '6') std::longjmp(frames[depth - (order - '3')], 1);
    const int level = order >= 'a' ? PROFILE_PROCESSLEVEL : PROFILE_THREADLEVEL;
    if (order == 'S' || order == 's') StartProfile(level, PROFILE_CURRENTID);
    if (order == 'X' || order == 'x') StopProfile(level, PROFILE_CURRENTID);
    if (order == 'U' || order == 'u') SuspendProfile(level, PROFILE_CURRENTID);
    if (order == 'R' || order == 'r') ResumeProfile(level, PROFILE_CURRENTID);
    if (order < 'a' || order > 'e') continue;
    try {
      kFunctions[order - 'a'](depth + 1);
    } catch (int target) {
      if (target != depth) throw;
    }
  }
}

#define SCRIPTED(name)                   \
  extern "C" KEEP void name(int depth) { \
    setjmp(frames[depth]);               \
    obey(depth);                         \
  }
SCRIPTED(a)
SCRIPTED(b)
SCRIPTED(c)
SCRIPTED(d)
SCRIPTED(e)

int main() try {
  setjmp(frames[0]);
  obey(0);
} catch (int) {
  return 1;
}
