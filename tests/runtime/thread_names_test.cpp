// Threads that are alive at the end keep their names.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class ThreadNames : public OnBothTargets {
 protected:
  // Each thread is named after its first hook. `namer` says whether that is done with hooks.
  void build(const std::string& namer) const {
    build_c("#define NAMER " + namer + R"(
      #include <sys/prctl.h>
      _Atomic int ready;
      KEEP NAMER void name(pthread_t thread, const char* text) { pthread_setname_np(thread, text); OPAQUE(); }
      KEEP NAMER void name_self(const char* text) { prctl(PR_SET_NAME, text); OPAQUE(); }
      void* serve(void* how) {
        if (how == (void*)1) name(pthread_self(), "itself");
        if (how == (void*)2) name_self("by-prctl-and-cut-short");
        for (ready++;;) pause();
      }
      int main(int count, char** words) {
        pthread_t thread;
        REPEAT(3) pthread_create(&thread, 0, serve, (void*)(repetition + 1));
        while (ready < 3) usleep(1000);
        name(thread, "by-another");
        name(thread, "too long to be taken");
        if (!strcmp(words[1], "_exit")) _exit(0);
        if (!strcmp(words[1], "exec")) execlp("true", "true", (char*)0);
        if (!strcmp(words[1], "crash")) abort();
        if (!strcmp(words[1], "wait")) tell_and_await("ready", "go");
        if (strcmp(words[1], "exit")) raise(SIGKILL);
      })",
            GetParam());
  }

  void expect_names(const std::string& command) const {
    ok("rm -rf rec ready go; " + command + "; true");
    EXPECT_THAT(json("[.threads[].name] | sort[]"),
                ElementsAre("by-another", "by-prctl-and-cu", "itself", "main"))
        << command;
  }
};
INSTANTIATE_TEST_SUITE_P(, ThreadNames, kBothTargets, name_target);

TEST_P(ThreadNames, FromCodeWithHooksSurviveAnyEnd) {
  build("");
  for (const std::string end : {"exit", "_exit", "exec", "crash", "kill"})
    expect_names("CALLCAP_OUTPUT=rec ./app " + end);
  for (const char* mode : {"adaptive", "exact", "counts"})
    expect_names(fmt::format("callcap record -o rec --mode {} -- ./app kill", mode));
}

TEST_P(ThreadNames, FromCodeWithoutHooksAreReadAtTheEnd) {
  build("UNHOOKED");
  for (const std::string end : {"exit", "_exit", "exec"})
    expect_names("CALLCAP_OUTPUT=rec ./app " + end);
}

TEST_P(ThreadNames, FromCodeWithoutHooksAreSeenFromOutside) {
  build("UNHOOKED");
  EXPECT_THAT(ok(R"(CALLCAP_OUTPUT=rec ./app wait & await_file ready
                    callcap report rec --view threads; touch go; wait)"),
              AllOf(HasSubstr("by-another"), HasSubstr("itself")));
  for (const char* mode : {"adaptive", "counts"}) {
    expect_names(fmt::format(R"(callcap record -o rec --mode {} -- ./app wait & await_file ready
      for name in itself by-prctl by-another; do until grep -q $name rec/*.process; do sleep 0.01; done; done
      touch go; wait)",
                             mode));
  }
}

TEST_P(ThreadNames, ATreeOfSeveralNamesGoesByNoneOfThem) {
  build_c(R"(_Atomic int ready;
    void* serve(void* name) { pthread_setname_np(pthread_self(), name); while (*(char*)name == 'l') ready = 1, pause(); return 0; }
    int main(void) {
      REPEAT(400) run_thread(serve, "early");
      usleep(100000);
      pthread_t thread;
      pthread_create(&thread, 0, serve, "late");
      while (!ready) usleep(1000);
    })",
          GetParam());
  record("--mode counts");
  EXPECT_THAT(json(R"(.threads[] | select(.name == "late" and .threads > 1) | .tid)"), IsEmpty());
  EXPECT_THAT(warnings(), Contains("mixed-threads"));
}

}  // namespace
}  // namespace callcap::test
