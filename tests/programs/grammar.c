// A hundred rules that call each other in any order, and two branches that only a few calls lead
// to. It keeps its own account: each line of its output is "calls CALLER;CALLEE N" or "time NAME
// N". Usage: grammar ROUNDS [mark | sleep | signal]
#include "prelude.h"

enum { kRules = 100, kHeavy = kRules, kLight, kLasting, kMain, kFunctions };

static long made[kFunctions][kFunctions];
static long long ns_on_stack[kFunctions];
static long long entered_ns[kFunctions];
static int open_calls[kFunctions];
static unsigned chance = 1;
static int rounds;
static int sets_marks;
static const char* variant = "";

static void (*const rules[kRules])(int);

UNHOOKED static unsigned draw(unsigned choices) {
  chance = chance * 1664525 + 1013904223;
  return (chance >> 8) % choices;
}

#define CALL(caller, callee, call)                                         \
  do {                                                                     \
    ++made[caller][callee];                                                \
    if ((callee) >= kRules && open_calls[callee]++ == 0)                   \
      entered_ns[callee] = now_ns(CLOCK_MONOTONIC);                        \
    (call);                                                                \
    if ((callee) >= kRules && --open_calls[callee] == 0)                   \
      ns_on_stack[callee] += now_ns(CLOCK_MONOTONIC) - entered_ns[callee]; \
    OPAQUE();                                                              \
  } while (0)

KEEP static void token(void) {
  REPEAT (100) OPAQUE();
}

// A depth below 0 stands for one of the branches.
enum { kToHeavy = -1, kToLight = -2, kToLasting = -3, kToRounds = -4, kToSleep = -5 };

KEEP static void on_signal(int number) {
  (void)number;
  REPEAT (60) rules[0](8);
}

KEEP static void heavy(void) {
  if (strcmp(variant, "signal") == 0) signal(SIGUSR1, on_signal), raise(SIGUSR1);
  REPEAT (30) CALL(kHeavy, 0, rules[0](8));
}

KEEP static void light(void) {
  REPEAT (10) CALL(kLight, 0, rules[0](8));
  if (strcmp(variant, "sleep") == 0) CALL(kLight, 3, rules[3](kToSleep));
}

KEEP static void lasting(void) { CALL(kLasting, 0, rules[0](kToRounds)); }

__attribute__((always_inline)) static inline void parse(int rule, int depth) {
  if (depth == kToSleep) {
    usleep(4000);
    OPAQUE();
    return;
  }
  if (depth == kToHeavy) CALL(rule, kHeavy, heavy());
  if (depth == kToLight) CALL(rule, kLight, light());
  if (depth == kToLasting) {
    // This uses up the paths that a recursion gets, and shows that the branches are part of it.
    REPEAT (200) CALL(rule, 0, rules[0](8));
    CALL(rule, 1, rules[1](kToHeavy));
    CALL(rule, 1, rules[1](kToLight));
    for (int left = 2; left > 0; --left) CALL(rule, kLasting, lasting());
  }
  for (int round = 0; depth == kToRounds && round < rounds / 2; ++round) {
    if (sets_marks && round == 0) MarkProfile(sets_marks++);
    CALL(rule, 2, rules[2](kToHeavy));
    CALL(rule, 2, rules[2](kToLight));
  }
  for (int left = 2; depth > 0 && left > 0; --left) {
    const unsigned next = (rule * 7 + draw(5) * 13 + 1) % kRules;
    CALL(rule, next, rules[next](depth - 1));
  }
  token();
  OPAQUE();
}

// clang-format off
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define ALL(each) TEN(each, 10) TEN(each, 11) TEN(each, 12) TEN(each, 13) TEN(each, 14) TEN(each, 15) TEN(each, 16) TEN(each, 17) TEN(each, 18) TEN(each, 19)
#define DEFINE(n) KEEP static void rule##n(int depth) { parse((n) - 100, depth); }
#define LIST(n) rule##n,
ALL(DEFINE)
static void (*const rules[kRules])(int) = {ALL(LIST)};
// clang-format on

UNHOOKED static void print_name(int function) {
  static const char* const kNames[] = {"heavy", "light", "lasting", "main"};
  function < kRules ? printf("rule%d", 100 + function) : printf("%s", kNames[function - kRules]);
}

int main(int count, char** words) {
  rounds = atoi(words[1]);
  if (count > 2) variant = words[2];
  sets_marks = strcmp(variant, "mark") == 0;
  token();
  CALL(kMain, 0, rules[0](kToLasting));
  for (int callee = 0; callee < kFunctions; ++callee) {
    for (int caller = 0; caller < kFunctions; ++caller) {
      if (made[caller][callee] == 0) continue;
      printf("calls "), print_name(caller), printf(";"), print_name(callee);
      printf(" %ld\n", made[caller][callee]);
    }
    if (ns_on_stack[callee] != 0)
      printf("time "), print_name(callee), printf(" %lld\n", ns_on_stack[callee]);
  }
}
