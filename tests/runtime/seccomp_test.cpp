// The system calls that docs/limits.md lists are all that the runtime makes, and it does without
// any one of them.
#include <cstring>
#include <set>

#include "common/recording/format/process.h"
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Seccomp : public OnBothTargets {
 protected:
  void build(const std::string& flags = "") const {
    ok(fmt::format(R"($CLANG {} "$SOURCE/tests/programs/filtered.c" -o filtered)", GetParam()));
    build_c(R"(#include "branches.h"
      static _Atomic int done;
      void* in_thread(void* unused) { twig(); done = 1; return unused; }
      int main(void) {
        pthread_t thread;
        CHECK(pthread_create(&thread, 0, in_thread, 0) == 0);
        while (!done) OPAQUE();
        branches();
        const pid_t child = fork();
        if (child == 0) { branches(); exit(0); }
        expect_clean_exit(child);
      })",
            GetParam() + flags);
  }

  // From the rows of the table that begin so.
  [[nodiscard]] Lines listed_calls(const std::string& row = "") const {
    return split(ok(fmt::format(
        R"(sed -n '/^## Sandboxes/,/^## W/p' "$SOURCE/docs/limits.md" | grep '^| {}' |
           cut -d'|' -f3 | grep -o '`[a-z_0-9]*`' | tr -d '`' | sort -u)",
        row)));
  }

  // With those of their variants for i386.
  [[nodiscard]] std::string numbers_of(const Lines& names) const {
    std::string source = "#include <sys/syscall.h>\n#define SYS_newfstatat32 SYS_fstatat64\n";
    for (const std::string& name : names)
      source += fmt::format("SYS_{0}\nSYS_{0}2\nSYS_{0}32\nSYS_{0}64\n", name);
    write("numbers.c", source);
    return ok(fmt::format("$CLANG {} -E -P numbers.c | grep '^[0-9]' | tr '\\n' ' '", GetParam()));
  }

  static constexpr int64_t kTwigs = 2 * 8192 + 1;
};
INSTANTIATE_TEST_SUITE_P(, Seccomp, kBothTargets, name_target);

TEST_P(Seccomp, TheListNamesEveryCallInTheSource) {
  const Lines made = split(ok(fmt::format(
      R"(cd "$SOURCE"; headers=$($CLANG {} -x c++ -std=c++20 -I. -MM common/base/sys.h | grep -o 'common/\S*')
         grep -rhoP '(call\(|Call = )SYS_\K\w+' runtime common/recording/shared $headers |
         sed -E 's/^(mmap|geteuid|getresuid|fcntl|fstatfs)[0-9]+/\1/; s/^fstatat64/newfstatat/' | sort -u)",
      GetParam())));
  EXPECT_EQ(made, listed_calls());
}

TEST_P(Seccomp, UnderRecordAFilterMayKillForAllButTheFirstTwoRows) {
  build();
  const Lines programs_own = {"execve", "exit",         "exit_group",      "brk",
                              "access", "arch_prctl",   "mprotect",        "rseq",
                              "clone",  "clone3",       "wait4",           "getrandom",
                              "statx",  "rt_sigaction", "set_tid_address", "set_robust_list",
                              "futex",  "ugetrlimit",   "set_thread_area", "fstat"};
  ok(fmt::format("callcap record -o rec -- ./filtered 0 {} {} -- ./app", numbers_of(programs_own),
                 numbers_of(listed_calls("Always"))));
  EXPECT_EQ(by_function(calls())["twig"], kTwigs);
}

TEST_P(Seccomp, ARefusedCallCostsOnlyWhatDependsOnIt) {
  build(" -static");  // The loader would give up first.
  const std::set<std::string> indispensable = {"openat", "read"};
  for (const std::string& call : listed_calls()) {
    if (call == "mmap") continue;  // The program could start no thread.
    const std::string numbers = numbers_of({call});
    for (const int error : {EPERM, ENOSYS}) {
      for (const char* launcher : {"callcap record -o rec --", "mkdir rec; CALLCAP_OUTPUT=rec"}) {
        SCOPED_TRACE(fmt::format("{} {} {}", launcher, call, error));
        const Result result =
            run(fmt::format("rm -rf rec; {} ./filtered {} {} -- ./app", launcher, error, numbers));
        EXPECT_EQ(result.status, 0) << result.err;
        if (indispensable.contains(call)) continue;
        EXPECT_THAT(result.err, Not(HasSubstr("warning")));
        EXPECT_EQ(ok("callcap export rec --format folded --metric calls | grep -c ';twig 2$'"),
                  "8192\n");
      }
    }
  }
}

TEST_P(Seccomp, TheTimeAndTheIdsAreFoundAnotherWay) {
  build();
  build_c(R"(int main(void) {
      struct timespec now = {0, 0};
      clock_gettime(CLOCK_MONOTONIC, &now);
      printf("%lld", now.tv_sec * 1000000000LL + now.tv_nsec);
    })",
          GetParam());
  const std::string calls = numbers_of({"clock_gettime", "getpid", "gettid"});
  const std::string start = ok("CALLCAP_OUTPUT=rec ./filtered 1 " + calls + " -- ./app");
  if (start == "0") GTEST_SKIP() << "libc needs the call too";
  const std::string file = split(ok("ls rec/*.process")).at(0);
  format::Process header;
  std::memcpy(&header, read(file).data(), sizeof header);
  EXPECT_NE(header.pid, 0);
  EXPECT_GT(header.start.ns, 0);
  EXPECT_LE(header.start.ns, std::stoull(start));
  EXPECT_GE(header.latest[header.latest_index].ns, std::stoull(start));
}

TEST_P(Seccomp, TheTreeGrowsOnUnderAFilterOfTheProgramsOwn) {
  const char* source = R"(#include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include "branches.h"
    void* in_thread(void* unused) { return unused; }
    HOW KEEP static void forbid(void) {
      struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      struct sock_fprog filter = {4, rules};
      int (*volatile unseen)(int, ...) = prctl;
      CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && INSTALL(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    }
    int main(void) { forbid(); run_thread(in_thread, 0); branches(); })";
  for (const char* filter : {"-DHOW= -DINSTALL=prctl -DCALL=SYS_mremap",
                             "-DHOW=UNHOOKED -DINSTALL=unseen -DCALL=SYS_prlimit64"}) {
    build_c(source, fmt::format("{} {}", GetParam(), filter));
    record("--mode counts");
    EXPECT_EQ(by_function(calls())["twig"], 8192) << filter;
    EXPECT_THAT(warnings(), Not(Contains("limit-reached"))) << filter;
  }
}

}  // namespace
}  // namespace callcap::test
