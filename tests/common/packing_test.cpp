// `callcap record` packs processes that have ended into an archive, once a recording is large.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

// Each child makes 8,191 paths that are called once, and one that is hot.
class Packing : public Sandbox {
 protected:
  Packing() {
    build_cxx(R"(LEAF(hot)
      template <int Depth, int Side> KEEP void branch() { if constexpr (Depth > 0) branch<Depth - 1, 0>(), branch<Depth - 1, 1>(); OPAQUE(); }
      int main(int count, char** words) {
        REPEAT(atoi(words[1])) {
          if (count > 2 && repetition == 50) tell_and_await("ready", "go");
          const pid_t child = fork();
          if (child != 0) { expect_clean_exit(child); continue; }
          if (getenv("MARKS")) MarkCAP(1);
          branch<12, 0>();
          if (getenv("MARKS")) MarkCAP(2);
          REPEAT(50000) hot();
          exit(0);
        }
      })");
  }

  void expect_whole(int64_t children) const {
    Counts counts = by_function(calls());
    EXPECT_EQ(counts["hot"], children * 50000);
    EXPECT_EQ(counts["branch<0, 1>"], children * 2048);
    EXPECT_THAT(warnings(), Not(Contains("damaged")));
  }
};

TEST_F(Packing, EveryPathAndEveryRangeIsKept) {
  ok("MARKS=1 callcap record -o rec -- ./app 60");
  EXPECT_EQ(ok("ls rec | sed 's/.*[.]//' | sort"), "archive\ncontrol\n");
  EXPECT_LT(std::stoi(ok("du -sk rec")), 4000);
  expect_whole(60);
  EXPECT_EQ(calls().size(), 8193);
  EXPECT_EQ(calls("--between 1,2")["main;hot"], 59 * 50000) << "a mark cuts only its own process";
  ok("mv rec part; callcap record -o other -- ./app 1; callcap merge -o rec part other");
  expect_whole(61);
  ok("mkdir callcap.out; mv rec callcap.out; callcap clean --all; [ ! -e callcap.out/rec ]");
}

TEST_F(Packing, ColdPathsGoFirstWhenSpaceIsShortAndCountsStayExact) {
  record("--max-size 2M", "150");
  EXPECT_LE(std::stoi(ok("du -sk rec")), 2048);
  expect_whole(150);
  EXPECT_THAT(report("--width 400"), HasSubstr("under [other paths] and 0 lost"));
}

TEST_F(Packing, ItBeginsInTimeOnASmallDisk) {
  const std::string own_mounts = "mkdir -p disk; unshare --map-root-user --mount bash -ec";
  if (run(own_mounts + " 'mount -t tmpfs none disk'").status != 0)
    GTEST_SKIP() << "cannot mount a small disk here";
  ok(own_mounts +
     " 'mount -t tmpfs -o size=14M none disk; callcap record -o disk/rec -- ./app 30; "
     "cp -r disk/rec rec'");
  EXPECT_THAT(ok("ls rec"), HasSubstr(".archive"));
  expect_whole(30);
}

TEST_F(Packing, OriginalsStayUnlessTheDiskHasTheArchive) {
  write("faulty.c", R"(#define _GNU_SOURCE
    #include <errno.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int CALL(int fd) {
      char link[64], path[4096] = "";
      sprintf(link, "/proc/self/fd/%d", fd);
      if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".archive")) return errno = EIO, -1;
      return syscall(NUMBER, fd);
    })");
  for (const char* call : {"fsync", "close"}) {
    ok(fmt::format(
        "$CLANG -shared -fPIC -DCALL={0} -DNUMBER=SYS_{0} faulty.c -o faulty.so; rm -rf rec; "
        "LD_PRELOAD=./faulty.so callcap record -o rec -- ./app 40",
        call));
    EXPECT_EQ(ok("ls rec/*.process | wc -l; cat rec/*.archive | wc -c"), "41\n0\n") << call;
    expect_whole(40);
  }
}

TEST_F(Packing, ReportsAndSnapshotsWorkWhileItGoesOn) {
  ok(R"(callcap record -o rec -- ./app 80 pause & await_file ready; trap 'touch go' EXIT
    callcap ctl rec snapshot midway >/dev/null; touch go
    while kill -0 $! 2>/dev/null; do callcap report rec >out && ! grep 'readable part' out || exit; done)");
  EXPECT_EQ(calls("--between midway,end")["main;hot"], 30 * 50000);
  ok("rm -r rec; mv midway rec");
  expect_whole(50);
}

TEST_F(Packing, AKillOfRecordAtAnyPointLosesNothing) {
  for (const char* options : {"", "--max-size 3M"}) {
    for (int round = 0; round < 3; ++round) {
      // The program stands still at the kill, while the packer is at its last children.
      ok(fmt::format(
          R"(rm -rf rec before go ready; callcap record -o rec {} -- ./app 51 pause >/dev/null 2>&1 &
        await_file ready; sleep 0.00{}; kill -9 $!; wait $!; true)",
          options, 3 * round));
      expect_whole(50);
      ok("touch go; while callcap report rec | head -1 | grep -q running; do sleep 0.05; done");
    }
  }
}

TEST_F(Packing, WhatAKillCanLeaveBehindReadsWholeAndDamageIsReported) {
  ok(R"(callcap record -o rec -- ./app 60 pause & await_file ready
    until ls rec/*.archive; do sleep 0.01; done; mkdir kept; ln rec/*-1-*.process kept; touch go; wait $!)");
  // A process that is in both places, and half an entry at the end.
  ok("cp kept/* rec; head -c 500 rec/*.archive | tail -c +17 >torn; cat torn >>rec/*.archive");
  EXPECT_EQ(calls()["main"], 1);
  expect_whole(60);
  ok("printf damage | dd of=$(echo rec/*.archive) bs=1 seek=9000 conv=notrunc");
  EXPECT_THAT(warnings(), Contains("damaged"));
}

}  // namespace
}  // namespace callcap::test
