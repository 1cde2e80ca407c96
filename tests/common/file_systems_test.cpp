// File systems that cannot set space aside, or cannot map a file, record like any other.
#include <unistd.h>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

// Each test has mounts of its own: the file system on ./disk, and an empty /dev/shm.
class FileSystems : public OnBothTargets {
 protected:
  static constexpr const char* kBtrfs =
      "rm -f image && truncate -s 128M image && mkfs.btrfs -q image >/dev/null && "
      "mount -o loop image disk";
  static constexpr const char* kFuse =
      "rm -rf under && mkdir under && bindfs -o direct_io under disk && trap 'umount -l disk' EXIT";

  [[nodiscard]] Result run_on(const std::string& mount, const std::string& script) const {
    write("script", fmt::format(R"(PATH=$PATH:/usr/sbin; mkdir -p disk
      mount -t tmpfs -o size=64M none /dev/shm && {} || exit 77
      set -e -o pipefail
      count() {{ callcap export disk/rec --format folded --metric calls | awk "/$1 /"' {{ sum += $2 }} END {{ print sum }}'; }}
      {})",
                                mount, script));
    return run("export -f await_file; unshare --mount bash script");
  }

  [[nodiscard]] bool can_mount(const std::string& mount) const {
    return geteuid() == 0 && run_on(mount, "").status == 0;
  }

  [[nodiscard]] std::string ok_on(const std::string& mount, const std::string& script) const {
    const Result result = run_on(mount, script);
    EXPECT_EQ(result.status, 0) << script << '\n' << result.err;
    return result.out;
  }

  static constexpr const char* kLaunchers[] = {"callcap record -o disk/rec --",
                                               "CALLCAP_OUTPUT=disk/rec"};
};
INSTANTIATE_TEST_SUITE_P(, FileSystems, kBothTargets, name_target);

TEST_P(FileSystems, AProgramThatFillsBtrfsRunsOnAndIsRecorded) {
  if (!can_mount(kBtrfs)) GTEST_SKIP() << "cannot mount Btrfs here";
  build_c(R"(#include <fcntl.h>
    LEAF(work)
    int main(void) {
      static char page[4096];
      const int log = open("disk/log", O_WRONLY | O_CREAT, 0600);
      REPEAT(4) {
        while (write(log, page, sizeof page) > 0) {}
        syncfs(log);
        REPEAT(1000) work();
      }
    })",
          GetParam());
  for (const char* launcher : kLaunchers) {
    EXPECT_EQ(ok_on(kBtrfs, fmt::format("{} ./app; count work; rm disk/log; sync -f disk; "
                                        "count work; ls /dev/shm",
                                        launcher)),
              "4000\n4000\n");
  }
}

TEST_P(FileSystems, TheLastProcessLeavesAWholeRecordingWithoutSharedMappings) {
  if (!can_mount(kFuse)) GTEST_SKIP() << "cannot mount bindfs here";
  build_c(R"(LEAF(work) int main(int count, char** words) {
      REPEAT(count == 1 ? 20 : 0) {
        if (fork() != 0) continue;
        work();
        if (repetition % 2 == 0) execl("./app", "app", "again", NULL);
        exit(0);
      }
      while (wait(0) > 0) {}
    })",
          GetParam());
  for (const char* launcher : kLaunchers) {
    EXPECT_EQ(ok_on(kFuse, fmt::format("{} ./app; ls /dev/shm; count work; count main; "
                                       "callcap report disk/rec | (! grep 'lacks')",
                                       launcher)),
              "20\n11\n");
  }
}

TEST_P(FileSystems, RunsThatComeAndGoAtOnceAllJoin) {
  if (!can_mount(kBtrfs)) GTEST_SKIP() << "cannot mount Btrfs here";
  build_c("int main(void) {}", GetParam());
  EXPECT_EQ(ok_on(kBtrfs, R"(export CALLCAP_OUTPUT=disk/rec CALLCAP_JOB=1
      for _ in 1 2 3 4; do (for _ in $(seq 50); do ./app; done) & done; wait
      count main; ls /dev/shm; callcap report disk/rec | (! grep lacks))"),
            "200\n");
}

TEST_P(FileSystems, ARunningProgramCanBeReadAndSwitchedAndAKilledOneIsKept) {
  if (!can_mount(kBtrfs)) GTEST_SKIP() << "cannot mount Btrfs here";
  build_c(R"(LEAF(work) int main(void) {
      FILE* file = fopen("pid", "w"); fprintf(file, "%d", getpid()); fclose(file);
      work();
      tell_and_await("ready", "go");
      work();
      raise(SIGKILL);
    })",
          GetParam());
  for (const char* launcher : kLaunchers) {
    EXPECT_EQ(ok_on(kBtrfs, fmt::format(R"(rm -f ready go; {} ./app & await_file ready
        count work; callcap ctl $(cat pid) snapshot >/dev/null; callcap ctl $(cat pid) stop >/dev/null
        callcap clean --all disk >/dev/null; touch go; wait
        count work; ls /dev/shm; ls disk/rec/snapshots)",
                                        launcher)),
              "1\n1\nsnapshot-1\n");
  }
}

TEST_P(FileSystems, WhatARestartTookIsReported) {
  if (!can_mount(kBtrfs)) GTEST_SKIP() << "cannot mount Btrfs here";
  build_c("int main(void) { raise(SIGKILL); }", GetParam());
  EXPECT_THAT(ok_on(kBtrfs,
                    "CALLCAP_OUTPUT=disk/rec ./app || rm -r /dev/shm/callcap-*; "
                    "! callcap report disk/rec 2>&1"),
              HasSubstr("at a restart"));
}

TEST_P(FileSystems, AQuarterOfSharedMemoryIsLeftToTheProgram) {
  if (!can_mount(kBtrfs)) GTEST_SKIP() << "cannot mount Btrfs here";
  build_c(R"(#include "branches.h"
    int main(void) { branches(); CHECK(system("head -c 250K /dev/zero >/dev/shm/own") == 0); })",
          GetParam());
  EXPECT_THAT(
      ok_on(kBtrfs, "mount -o remount,size=1M /dev/shm; CALLCAP_OUTPUT=disk/rec ./app 2>&1"),
      HasSubstr("the recording is incomplete"));
}

}  // namespace
}  // namespace callcap::test
