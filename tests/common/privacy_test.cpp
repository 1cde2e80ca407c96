// Who may read a recording, and what becomes of processes that change their identity.
#include <unistd.h>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Privacy = Sandbox;

TEST_F(Privacy, ARecordingIsItsOwnersWhateverTheUmask) {
  build_c("int main(void) { usleep(20000); }");
  EXPECT_EQ(ok("umask 0; mkdir made; ./app; callcap record -o rec -- ./app; callcap record -o made "
               "-- ./app;"
               "find rec made callcap.out/* -printf '%y %m\\n' | sort -u"),
            "d 700\nf 600\n");
}

class AsRoot : public Sandbox {
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root, to become another user";
  }
};

TEST_F(AsRoot, ASetuidProgramRunsInModeNever) {
  build_c(R"(int main(void) { printf("%d %d", geteuid(), MarkCAP(1)); })", "-O2 -static");
  const std::string output =
      ok("chmod 777 . && chown 65534 app && chmod u+s app && CALLCAP_OUTPUT=rec ./app");
  if (output.starts_with("0")) GTEST_SKIP() << "this file system ignores the setuid bit";
  EXPECT_EQ(output, "65534 1");
  EXPECT_EQ(ok("ls"), "app\napp.c\n");
}

TEST_F(AsRoot, AChildThatChangesItsUserOrRootIsRecordedOrCounted) {
  build_c(R"(LEAF(recorded) LEAF(lost)
    UNHOOKED KEEP static void drop_unseen(void) { CHECK(setuid(65534) == 0); }
    int main(int argc, char** argv) {
      for (int way = 0; argc == 1 && way < 4; way++) {
        const pid_t child = fork();
        if (child != 0) { expect_clean_exit(child); continue; }
        if (way == 0) CHECK(chroot(".") == 0);
        if (way == 1 || way == 2) CHECK(setuid(65534) == 0);
        if (way == 3) drop_unseen();
        way < 3 ? recorded() : lost();
        if (way == 2) execl("./app", "app", "again", NULL);
        exit(0);
      }
    })",
          "-O2 -static");
  ok("chmod 755 .");
  record();
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;recorded", 3}}));
  EXPECT_THAT(report("--width 300"), ContainsRegex("2 processes lost.*user or root directory"));
}

}  // namespace
}  // namespace callcap::test
