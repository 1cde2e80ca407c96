// A hostile machine, a sudden end and a live reader: the program runs on, and the counts hold.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <numeric>
#include <random>

#include "common/support/process.h"
#include "tests/support/sandbox.h"
#include "tools/load/question.h"

namespace callcap::test {
namespace {

class Faults : public Sandbox {
 protected:
  Faults() { build_program("growing.c"); }

  // `setup` and the program run in one subshell, without and with `record`.
  void expect_normal_run(const std::string& setup, const std::string& wrapper = "bash -c") const {
    for (const char* launcher : {"CALLCAP_OUTPUT=disk/rec", "callcap record -o disk/rec --"}) {
      write("script", fmt::format("{}\n{} ./app 2 30000", setup, launcher));
      const Result result =
          run(fmt::format("rm -rf disk; mkdir disk; {} '. ./script' 2> >(cat >&2) | cat", wrapper));
      EXPECT_EQ(result.status, 0) << setup << launcher << result.err;
      EXPECT_EQ(result.out, "480000\n");
      EXPECT_LE(std::ranges::count_if(split(result.err),
                                      [](auto& line) { return line.find("warning") != line.npos; }),
                1)
          << result.err;
    }
  }

  // Walks for ever, with four threads.
  [[nodiscard]] pid_t start(const char* mode, const char* niceness = "0") const {
    std::filesystem::remove_all(directory() / "rec");
    write("progress", std::string(4096, '\0'));
    std::filesystem::current_path(directory());
    Lines words{"nice", "-n", niceness, "./app", "4", "0", "8"};
    Lines variables{"CALLCAP_OUTPUT=rec", fmt::format("CALLCAP_MODE={}", mode)};
    pid_t pid = 0;
    posix_spawnp(&pid, "nice", nullptr, nullptr, as_argv(words).data(), as_argv(variables).data());
    while (finished_steps() == 0) usleep(100);
    return pid;
  }

  [[nodiscard]] uint64_t finished_steps() const {
    uint32_t counters[1024];
    std::memcpy(counters, read("progress").data(), sizeof counters);
    return std::accumulate(std::begin(counters), std::end(counters), uint64_t{0});
  }

  [[nodiscard]] uint64_t recorded_steps() const {
    const Query query = ask(directory() / "rec", {}, {});
    EXPECT_THAT(query.warnings, Not(Contains(::testing::Field(&Warning::id, "damaged"))));
    for (const FunctionTotal& total : query.tree().functions()) {
      if (query.names[total.function].brief == "step") return total.values.calls;
    }
    return 0;
  }
};

TEST_F(Faults, AFullDisk) {
  const std::string own_mounts = "unshare --map-root-user --mount bash -c";
  if (run(own_mounts + " 'mount -t tmpfs none /tmp'").status != 0)
    GTEST_SKIP() << "cannot mount a small disk here";
  for (const char* size : {"4k", "8k", "16k", "200k"}) {
    expect_normal_run(fmt::format("mount -t tmpfs -o size={} none disk", size), own_mounts);
  }
  EXPECT_THAT(
      ok(own_mounts + " 'mount -t tmpfs -o size=200k none disk; export CALLCAP_OUTPUT=disk/rec; "
                      "./app 2 30000; callcap report disk/rec'"),
      HasSubstr("the disk is full"));
}

TEST_F(Faults, AFileSizeLimit) {
  for (const int blocks : {0, 1, 4, 9, 200}) expect_normal_run(fmt::format("ulimit -f {}", blocks));
  EXPECT_THAT(ok("callcap report disk/rec --width 300"), HasSubstr("ulimit -f"));
}

TEST_F(Faults, ASmallAddressSpace) {
  expect_normal_run("ulimit -v 20000");
  EXPECT_THAT(ok("callcap report disk/rec --width 300"), HasSubstr("ulimit -v"));
}

TEST_F(Faults, TheDirectoryIsDeletedInMidRun) {
  build_c(R"(LEAF(f) int main(void) {
    CHECK(system("rm -r disk/rec") == 0);
    REPEAT(3) {
      const pid_t child = fork();
      REPEAT(5000) f();
      if (child == 0) exit(0);
      expect_clean_exit(child);
    }
    CHECK(StopProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID) == PROFILE_OK);
    puts("480000");
  })");
  expect_normal_run("");
}

TEST_F(Faults, AThousandKillsLoseNoFinishedCall) {
  std::mt19937 random(1);
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    const pid_t pid = start(round % 2 == 0 ? "exact" : "counts");
    usleep(random() % 3000);
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
    const uint64_t recorded = recorded_steps();
    EXPECT_GE(recorded, finished_steps());
    EXPECT_LE(recorded, finished_steps() + 4) << "each thread may be inside one more";
  }
}

TEST_F(Faults, AThousandLiveReportsAreValid) {
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    // Or its four threads would leave the reader little of the processors.
    const pid_t pid = start("counts", "10");
    for (int reading = 0; reading < 5; ++reading) {
      const uint64_t before = finished_steps();
      const uint64_t recorded = recorded_steps();
      EXPECT_GE(recorded, before);
      EXPECT_LE(recorded, finished_steps() + 4);
    }
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

TEST_F(Faults, KillingRecordLeavesTheProgramAndItsCounts) {
  build_c(R"(LEAF(f) int main(void) {
    REPEAT(20) { REPEAT(10000) f(); usleep(1000); }
    kill(getppid(), SIGKILL);
    REPEAT(20) { REPEAT(10000) f(); usleep(1000); }
    puts("finished");
  })");
  EXPECT_EQ(run("callcap record -o rec -- ./app").out, "finished\n");
  EXPECT_EQ(calls()["main;f"], 400'000);
  EXPECT_THAT(warnings(), Contains("sampler-killed"));
}

}  // namespace
}  // namespace callcap::test
