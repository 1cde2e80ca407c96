// --callcap-lines counts each line exactly, whatever the program does.
#include <random>

#include "tests/support/lines.h"
#include "tools/model/prices.h"

namespace callcap::test {
namespace {

class LineCounts : public WithLines<OnBothTargets> {
 protected:
  [[nodiscard]] static std::string flags(const std::string& more = "") {
    return fmt::format("{} --callcap-lines {}", GetParam(), more);
  }

  void expect_in_every_mode(const Counts& expected, const std::string& options = "") const {
    for (const char* mode : {"counts", "adaptive", "exact"}) {
      record(fmt::format("--mode {}", mode));
      EXPECT_EQ(tagged(options), expected) << mode;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, LineCounts, kBothTargets, name_target);

// Each use is an instruction of its own line, which the optimiser can neither merge nor copy.
const std::string kStep =
    "#define STEP() __asm__ volatile(\"nop # %c0\" :: \"i\"(__LINE__))\n"
    "volatile int zero;\n";

TEST_P(LineCounts, OfBranchesLoopsAndSwitchesOnEachPath) {
  build_c(kStep + R"(
    KEEP void sort_out(int n) {
      for (int i = 0; i < n + zero; i++) {
        switch (i % 5) {
          case 0: STEP(); //@0
          case 1: STEP(); break; //@1
          case 3: continue;
          case 9: STEP(); //@never
        }
        STEP(); //@rest
      }
    }
    KEEP void few(void) { sort_out(5); }
    KEEP void many(void) { REPEAT(2000) sort_out(10); }
    int main(void) { few(); many(); })",
          flags("-O1"));
  record();
  Counts all = tagged();
  EXPECT_EQ(all["0"], 4001);
  EXPECT_EQ(all["rest"], 16004);
  EXPECT_EQ(all["never"], 0);
  EXPECT_EQ(tagged("--focus 'few;sort_out'")["rest"], 4);
  EXPECT_EQ(tagged("--focus 'many; sort_out'")["rest"], 16000);
}

TEST_P(LineCounts, AMacroWithBranchesCountsOnceWhenNotOptimised) {
  build_c(R"(volatile int size, room;
    #define RESERVE() do { if (size == room) { room += 4; } } while (0)
    #define APPEND() do { RESERVE(); size++; RESERVE(); } while (0)
    int main(void) {
      for (int i = 0; i < 10; i++) {
        APPEND(); //@append
      }
    })",
          flags("-O0"));
  record();
  EXPECT_EQ(tagged(), (Counts{{"append", 10}}));
}

TEST_P(LineCounts, WorkIsTheSameInEveryMode) {
  build_program("shop.c", flags());
  record("--mode counts", "worker-1");
  const Counts work = folded("work");
  EXPECT_GT(work.size(), 5);
  for (const char* options : {"--mode adaptive", "--mode exact", "--prof calltrace"}) {
    record(options, "worker-1");
    EXPECT_EQ(folded("work"), work) << options;
  }
  ok("CALLCAP_MODE=never ./app worker-1");
}

TEST_P(LineCounts, PastExceptionsJumpsAndExit) {
  build_cxx(kStep + R"(#include <setjmp.h>
    jmp_buf back;
    KEEP void leave(int i) {
      if (i % 10 == 0) throw i;
      if (i % 10 == 1) longjmp(back, 1);
      if (i == 2005) exit(0);
    }
    KEEP void middle(int i) {
      STEP(); //@before
      leave(i);
      STEP(); //@after
    }
    int main() {
      for (volatile int i = 0;; i = i + 1) {
        if (setjmp(back)) {
          STEP(); //@jumped
          continue;
        }
        try { middle(i); } catch (int) {
          STEP(); //@caught
        }
      }
    })",
            flags());
  expect_in_every_mode({{"before", 2006}, {"after", 1603}, {"jumped", 201}, {"caught", 201}});
}

TEST_P(LineCounts, OnlyBetweenStartAndStopAlsoInOpenCalls) {
  build_c(kStep + R"(
    KEEP void hot(void) {
      STEP(); //@hot
    }
    KEEP void descend(int depth) {
      if (depth == 0) { StartCAP(); return; }
      descend(depth - 1);
      STEP(); //@unwinding
    }
    int main(void) {
      for (int round = 0; round < 50 + zero; round++) {
        REPEAT(100 + zero) hot();
        STEP(); //@stopped
        descend(7);
        REPEAT(30 + zero) hot();
        STEP(); //@started
        StopCAP();
      }
    })",
          flags());
  expect_in_every_mode({{"hot", 1500}, {"stopped", 0}, {"started", 50}, {"unwinding", 350}});
}

TEST_P(LineCounts, BetweenMarksInEveryThread) {
  build_c(kStep + R"(
    pthread_barrier_t turn;
    KEEP void hot(void) {
      STEP(); //@hot
    }
    void* worker(void* unused) {
      for (int phase = 1; phase <= 3 + zero; phase++) {
        REPEAT(100 * phase) {
          hot();
          STEP(); //@open
        }
        pthread_barrier_wait(&turn); pthread_barrier_wait(&turn);
      }
      return unused;
    }
    int main(void) {
      pthread_t threads[2];
      pthread_barrier_init(&turn, NULL, 3);
      for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, worker, NULL);
      for (int mark = 1; mark <= 3; mark++) { pthread_barrier_wait(&turn); MarkProfile(mark); pthread_barrier_wait(&turn); }
      for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    })",
          flags());
  expect_in_every_mode({{"hot", 400}, {"open", 400}}, "--between 1,2");
  EXPECT_EQ(tagged(), (Counts{{"hot", 1200}, {"open", 1200}}));
}

TEST_P(LineCounts, AForkedChildCountsItsOwnLinesInCallsThatItInherits) {
  build_c(kStep + R"(
    KEEP pid_t spawn(void) {
      REPEAT(3 + zero)
        STEP(); //@before
      const pid_t child = fork();
      REPEAT(child == 0 ? 10 : 1)
        STEP(); //@forker
      return child;
    }
    int main(void) {
      const pid_t child = spawn();
      REPEAT(child == 0 ? 1000 : 100)
        STEP(); //@caller
      if (child == 0) { NameProfile("child", PROFILE_PROCESSLEVEL, PROFILE_CURRENTID); _exit(0); }
      expect_clean_exit(child);
    })",
          flags("-O1"));
  expect_in_every_mode({{"before", 0}, {"forker", 10}, {"caller", 1000}}, "--process child");
  EXPECT_EQ(tagged(), (Counts{{"before", 3}, {"forker", 11}, {"caller", 1100}}));
}

TEST_P(LineCounts, AForkedChildCountsInAFiberThatWasSuspendedAtTheFork) {
  build_c(kStep + R"(#include <ucontext.h>
    ucontext_t outer, inner; char stack[1 << 16];
    KEEP void yield(void) { swapcontext(&inner, &outer); }
    KEEP void fiber(void) {
      for (int rounds = 3;; rounds = 1000) {
        REPEAT(rounds + zero)
          STEP(); //@loop
        yield();
      }
    }
    int main(void) {
      getcontext(&inner); inner.uc_stack = (stack_t){stack, 0, sizeof stack}; makecontext(&inner, fiber, 0);
      swapcontext(&outer, &inner);
      const pid_t child = fork();
      if (child == 0) swapcontext(&outer, &inner), _exit(0);
      expect_clean_exit(child);
    })",
          flags("-O1"));
  expect_in_every_mode({{"loop", 1003}});
}

TEST_P(LineCounts, InAFiberThatSwitchesThroughAKeptFunctionAndALibraryWithoutHooks) {
  write("library.c", R"(#include <ucontext.h>
    void library_switch(ucontext_t* from, ucontext_t* to) { swapcontext(from, to); })");
  ok(fmt::format("$CLANG {} -c library.c", GetParam()));
  for (const char* level : {"-O0", "-O1"}) {
    build_c(kStep + R"(#include <callcap/attributes.h>
      #include <ucontext.h>
      void library_switch(ucontext_t*, ucontext_t*);
      ucontext_t outer, inner; char stack[1 << 16];
      CALLCAP_KEEP void yield(ucontext_t* from, ucontext_t* to) {
        library_switch(from, to);
        STEP(); //@back
      }
      KEEP void fiber(void) {
        for (int rounds = 3;; rounds = 1000) {
          REPEAT(rounds + zero)
            STEP(); //@loop
          yield(&inner, &outer);
        }
      }
      int main(void) {
        getcontext(&inner); inner.uc_stack = (stack_t){stack, 0, sizeof stack}; makecontext(&inner, fiber, 0);
        yield(&outer, &inner);
        const pid_t child = fork();
        if (child == 0) yield(&outer, &inner), _exit(0);
        expect_clean_exit(child);
      })",
            flags(level + std::string(" library.o")));
    expect_in_every_mode({{"loop", 1003}, {"back", 3}});
  }
}

TEST_P(LineCounts, AStringThatRefusesToGrowAddsNoWork) {
  build_cxx(kStep + R"(#include <stdexcept>
    #include <string>
    volatile size_t size = std::string::npos;
    int main() {
      std::string text;
      try { text.append(size, 'x'); } catch (const std::length_error&) {
        STEP(); //@caught
      }
    })",
            flags("-O1"));
  expect_in_every_mode({{"caught", 1}});
  EXPECT_LT(folded("work")["main"], price_of("__cxa_throw") + 1000);
}

TEST_P(LineCounts, LiveAfterASwitchFromOutsideAndAfterSigkill) {
  build_c(kStep + R"(
    int main(void) {
      for (int round = 1;; round++) {
        REPEAT(round * 100 + zero)
          STEP(); //@loop
        char told[] = {'t', '0' + round, 0}, answer[] = {'a', '0' + round, 0};
        tell_and_await(told, answer);
      }
    })",
          flags("-O1"));
  ok(R"(CALLCAP_OUTPUT=rec ./app & await_file t1
        callcap ctl rec stop; touch a1; await_file t2; callcap ctl rec start; touch a2; await_file t3
        callcap report rec --view source --table > read-live; kill -9 $!; wait || true)");
  EXPECT_THAT(read("read-live"), ContainsRegex("\t400\t[^\n]*@loop"));
  EXPECT_EQ(tagged(), (Counts{{"loop", 400}}));
}

const std::string kImport = R"(volatile int sink, rows = 100, last; int* volatile nowhere;
  KEEP void import(void) {
    sink = 1; //@before
    for (int row = 0; row < rows; row++) {
      sink = 2; //@loop
      if (row == last) {
        sink = 3; //@near
        *nowhere = 1; //@crash
        sink = 4; //@past
      }
      sink = 5; //@rest
    }
    sink = 6; //@after
  }
  int main(int count, char** words) {
    last = atoi(words[1]);
    import(); //@call
    sink = 7; //@back
  })";

TEST_P(LineCounts, ExactUpToACrashWhenNotOptimised) {
  build_c(kImport, flags("-O0"));
  for (const int last : {0, 50}) {
    ok(fmt::format("rm -rf rec; CALLCAP_OUTPUT=rec ./app {}; test $? = 139", last));
    EXPECT_EQ(tagged(), (Counts{{"before", 1},
                                {"loop", last + 1},
                                {"near", 1},
                                {"crash", 1},
                                {"past", 0},
                                {"rest", last},
                                {"after", 0},
                                {"call", 1},
                                {"back", 0}}));
    EXPECT_THAT(report("--view source"), Not(HasSubstr("was running")));
  }
}

TEST_P(LineCounts, OptimisedCodeIsNotTakenOnPastACrash) {
  build_c(kImport, flags("-fno-unroll-loops"));
  ok("CALLCAP_OUTPUT=rec ./app 50; test $? = 139");
  EXPECT_THAT(tagged(),
              IsSupersetOf(Counts{{"before", 1}, {"after", 0}, {"call", 1}, {"back", 0}}));
  EXPECT_THAT(report("--view source"),
              AllOf(HasSubstr("import was running"), Not(HasSubstr("main was running"))));
  record("", "-1");
  EXPECT_THAT(report("--view source"), Not(HasSubstr("was running")));
}

TEST_P(LineCounts, ALoopThatIsReadLiveOrKilledHasNotEnded) {
  for (const char* level : {"-O0", "-O2"}) {
    build_c(R"(volatile int sink, goes_on = 1;
      KEEP void spin(void) {
        while (goes_on)
          sink = 1; //@loop
        sink = 2; //@after
      }
      void* tell(void* unused) { while (!sink) usleep(1000); fclose(fopen("ready", "w")); return 0; }
      int main(void) { pthread_t thread; pthread_create(&thread, 0, tell, 0); spin(); })",
            flags(level));
    ok(R"(rm -rf rec ready; CALLCAP_OUTPUT=rec ./app & await_file ready
          callcap report rec --view source --table > read-live; kill -9 $!; wait || true)");
    EXPECT_THAT(read("read-live"), ContainsRegex("\t0\t0\t[^\n]*@after")) << level;
    EXPECT_EQ(tagged().at("after"), 0) << level;
  }
}

TEST_P(LineCounts, InAFiberThatWasSuspendedAtTheStart) {
  build_c(kStep + R"(#include <ucontext.h>
    ucontext_t outer, inner; char stack[1 << 16];
    KEEP void yield(void) { swapcontext(&inner, &outer); }
    KEEP void fiber(void) {
      for (;;) {
        yield();
        STEP(); //@fiber
      }
    }
    KEEP void resume(void) { swapcontext(&outer, &inner); }
    int main(void) {
      getcontext(&inner); inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
      makecontext(&inner, fiber, 0);
      REPEAT(5) resume();
      StartCAP(); REPEAT(7) resume(); StopCAP();
      REPEAT(3) resume();
    })",
          flags());
  expect_in_every_mode({{"fiber", 7}});
}

TEST_P(LineCounts, StayExactPerFunctionWhenMemoryRunsLow) {
  std::string source = kStep + "KEEP void f0(void) {\n REPEAT(3 + zero)\n STEP(); //@leaf\n}\n";
  for (int level = 1; level <= 14; ++level) {
    source += fmt::format(
        "KEEP void a{0}(void) {{ f{1}(); OPAQUE(); }} KEEP void b{0}(void) {{ f{1}(); OPAQUE(); }}"
        "KEEP void f{0}(void) {{ a{0}(); b{0}(); OPAQUE(); }}\n",
        level, level - 1);
  }
  build_c(source + "int main(void) { f14(); }", flags("-O1"));
  for (const char* limit : {"--budget 1M", "--max-size 1M", ""}) {
    record(fmt::format("--mode counts {}", limit));
    EXPECT_EQ(tagged(), (Counts{{"leaf", 3 << 14}})) << limit;
  }
}

// Random structured code, with a counter of its own on each line to compare with.
std::string random_statements(std::mt19937& random, int depth, int& lines) {
  std::string text;
  for (unsigned left = 1 + random() % 3; left > 0; --left) {
    const auto inner = [&] { return random_statements(random, depth - 1, lines); };
    const int own = lines++;
    text += fmt::format("ran[{0}]++; //@{0}\n", own);
    switch (depth == 0 ? 5 + random() % 3 : random() % 5) {
      case 0:
        text += "if (coin()) {\n" + inner() + "}\n";
        break;
      case 1:
        text += "if (coin() && coin()) {\n" + inner();
        text += "} else {\n" + inner() + "}\n";
        break;
      case 2:
        text += "while (coin()) {\n" + inner() + "if (coin()) break;\n}\n";
        break;
      case 3:
        text += "switch (rand() % 6) { case 0: case 4:\n" + inner();
        text += "case 1:\n" + inner() + "break; case 2: goto out; }\n";
        break;
      case 4:
        text += fmt::format("goto *(coin() ? &&x{0} : &&y{0}); x{0}:\n", own) + inner() +
                fmt::format("y{}:;\n", own);
        break;
      case 5:
        text += "if (rand() % 9 == 0) return;\n";
        break;
      case 6:
        text += "may_jump();\n";
        break;
      default:
        break;
    }
  }
  return text;
}

TEST_P(LineCounts, EqualTheProgramsOwnInRandomCode) {
  std::mt19937 random(15);
  int lines = 0;
  std::string source =
      "#include <setjmp.h>\njmp_buf back; long ran[9999];\n#define coin() (rand() % 2)\n"
      "KEEP void may_jump(void) { if (rand() % 9 == 0) longjmp(back, 1); }\n";
  std::string calls;
  for (int function = 0; function < 20; ++function) {
    source += fmt::format("KEEP void f{}(void) {{\n{}out:;}}\n", function,
                          random_statements(random, 3, lines));
    calls += fmt::format("if (!setjmp(back)) f{}();", function);
  }
  build_c(fmt::format(R"({} int main(void) {{ for (volatile int i = 0; i < 200; i++) {{ {} }}
                            for (int i = 0; i < {}; i++) printf("%d %ld\n", i, ran[i]); }})",
                      source, calls, lines),
          flags("-O0"));
  const Counts expected = parse_folded(record("--mode counts"));
  EXPECT_GT(expected.size(), 300);
  Counts counted = tagged();
  for (const auto& [line, count] : expected) EXPECT_EQ(counted[line], count) << "at @" << line;
}

TEST_P(LineCounts, WorkIncludesTheBytesOfMemAndStrFunctions) {
  build_c(R"(char a[80001], b[80001]; volatile size_t size = 80000; volatile long sink;
    int main(void) {
      memset(a, 'x', size); //@memset
      OPAQUE(); memcpy(b, a, 80000); //@constant
      OPAQUE(); sink = strlen(a); //@strlen
      OPAQUE(); sink = strcmp(a, b); //@strcmp
      OPAQUE(); sink = (long)strchr(a, 'y'); //@strchr
      OPAQUE(); strcpy(b, a); //@strcpy
      b[800] = 'y'; OPAQUE();
      sink = memcmp(a, b, size); //@early
    })",
          flags());
  record();
  Counts work = tagged("", "work");
  EXPECT_THAT(work["early"], AllOf(testing::Ge(100), testing::Lt(160)));
  work.erase("early");
  EXPECT_EQ(work.size(), 6);
  for (const auto& [name, amount] : work)
    EXPECT_THAT(amount, AllOf(testing::Ge(10000), testing::Lt(10060))) << name;
}

TEST_P(LineCounts, WorkIncludesTheTextThatAStringMovesWhateverWasInlined) {
  // Each of the first kind moves 80,000 bytes, and each of the second next to none.
  const std::vector<std::string> moving = {"a.append(big.data(), size)",
                                           "a.append(size, 'x')",
                                           "a += big",
                                           "a = big",
                                           "a.assign(big.data(), size)",
                                           "a.resize(size)",
                                           "a = std::string(big)",
                                           "a = std::string(size, 'x')",
                                           "a = big.substr(1)",
                                           "big.insert(0, \"a\")",
                                           "big.insert(big.begin(), 'a')",
                                           "big.erase(0, 1)",
                                           "big.erase(big.begin())",
                                           "big.replace(0, 1, \"ab\")",
                                           "big.reserve(big.capacity() + 1)"};
  const std::vector<std::string> idle = {"big += 'x'",
                                         "big.resize(size)",
                                         "big.erase(big.end() - 1)",
                                         "big.insert(size - 1, \"a\")",
                                         "big.reserve(size)",
                                         "a = std::move(big); OPAQUE(); big = std::move(a)"};
  std::string source = "#include <string>\nvolatile size_t size = 80000; std::string big;\n";
  std::string calls;
  for (size_t index = 0; index < moving.size() + idle.size(); ++index) {
    source += fmt::format("KEEP void f{}(std::string& a) {{ {}; }}\n", index,
                          index < moving.size() ? moving[index] : idle[index - moving.size()]);
    calls += fmt::format("{{ std::string a; f{}(a); }}", index);
  }
  source += "int main() { big.reserve(2 * size); big.assign(size, 'x');" + calls + "}";
  for (const char* level : {"-O0", "-Os", "-O2", "-Os -flto -fuse-ld=lld"}) {
    build_cxx(source, flags(level + std::string(" -std=c++17")));
    record();
    std::vector<uint64_t> work(moving.size() + idle.size());
    for (const auto& [path, amount] : folded("work")) {
      if (path.starts_with("main;f")) work.at(std::stoul(path.substr(6))) += amount;
    }
    // The link may inline a member that was counted, and that then calls code with counters.
    const uint64_t most_times = std::string_view(level).ends_with("lld") ? 2 : 1;
    for (size_t index = 0; index < work.size(); ++index) {
      const uint64_t expected = index < moving.size() ? 10000 : 0;
      EXPECT_THAT(work[index],
                  AllOf(testing::Ge(expected), testing::Lt(most_times * expected + 500)))
          << level << " f" << index;
    }
  }
}

}  // namespace
}  // namespace callcap::test
