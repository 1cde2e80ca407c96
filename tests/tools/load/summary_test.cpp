// A large recording's summary saves time, and never changes a number.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Summary : public Sandbox {
 protected:
  // Half a million paths in one process, and a few in another.
  Summary() {
    build_program("growing.c");
    ok("callcap record -o rec -- sh -c './app 2 150000 11; ./app 1 500 4'");
  }

  [[nodiscard]] int files() const { return std::stoi(ok("find rec -name '*.summary' | wc -l")); }

  // No file can be written.
  [[nodiscard]] std::string without_summary(const std::string& options) const {
    return ok(
        fmt::format("mkdir -p bare/rec && cp rec/control rec/*.archive bare/rec && cd bare && "
                    "(ulimit -f 0; callcap report rec {} 2>&-) | cat && [ $(ls rec | wc -l) = 2 ]",
                    options));
  }
};

TEST_F(Summary, GivesTheAnswersOfTheRecording) {
  write("rec/notes.summary", "the user's own");
  const std::string first = report();
  EXPECT_EQ(ok("cat rec/notes.summary && rm rec/notes.summary"), "the user's own");
  ASSERT_GT(files(), 0);
  EXPECT_EQ(report(), first);
  for (const char* options : {"--view tree --sort calls", "--view flat --table", "--view callers",
                              "--view ranks --table", "--view threads --table",
                              "--view callers --focus 'l2_a;l9_b'", "--focus l4_c --hide step"}) {
    EXPECT_EQ(report(options), without_summary(options)) << options;
  }
}

TEST_F(Summary, AnAbridgedTreeHasTheNumbersOfTheWhole) {
  const Counts paths = calls();
  ASSERT_GT(paths.size(), 200'000);
  Counts flat;
  for (Record& row : table("--view flat --no-library-rows"))
    flat[row["function"]] = std::stoll(row["calls"]);
  EXPECT_EQ(flat, by_function(paths));
  // The first is within what the abridged tree has, and the second goes beyond it.
  for (const size_t limit : {100, 60'000})
    EXPECT_GE(split(report(fmt::format("--sort calls --limit {} --depth 20", limit))).size(),
              limit);
  int64_t below = 0;
  for (const auto& [path, count] : paths) below += path.starts_with("walker;l1_a") ? count : 0;
  EXPECT_THAT(report("--view tree --sort calls --depth 2 --no-library-rows"),
              ContainsRegex(fmt::format(" {} [^\n]* l1_a", fmt::group_digits(below))));
}

TEST_F(Summary, OneThatIsDamagedSwappedOrStaleIsNotUsed) {
  const std::string date = ok("stat -c %y rec");
  const std::string right = report("--view flat");
  EXPECT_EQ(ok("stat -c %y rec"), date) << "that tells which recording is the newest";
  ok("for file in rec/*.summary; do printf xx | dd of=$file bs=1 seek=$(($(stat -c %s $file) / 2)) "
     "conv=notrunc; done");
  EXPECT_EQ(report("--view flat"), right);
  ok("set -- $(ls -S rec/*.summary); for file in ${@:2}; do cp $1 $file; done");
  EXPECT_EQ(report("--view flat"), right);

  // The second process is cut off.
  ok("truncate -s -100 rec/*.archive");
  EXPECT_THAT(report("--view flat"), AllOf(HasSubstr("warning"), Not(HasSubstr("2 processes"))));
  ok("mkdir old && mv rec old && callcap record -o rec -- ./app 2 160000 11 && cp "
     "old/rec/*.summary rec");
  EXPECT_THAT(report("--view flat"), HasSubstr(" 3,520,000 "));
  EXPECT_EQ(ok("ls rec/*.summary | cut -d- -f1 | uniq | wc -l"), "1\n");
  ok("callcap clean . --all && [ ! -e rec ]");
}

TEST_F(Summary, OneProcessIsReadAlone) {
  const std::string pid = json(".processes[-1].pid", "--depth 1 --focus walker").at(0);
  EXPECT_EQ(by_function(calls("--process " + pid))["step"], 2000);
  EXPECT_THAT(split(report("--process " + pid)).at(0),
              AllOf(HasSubstr("app " + pid + " |"), Not(HasSubstr("processes"))));
}

}  // namespace
}  // namespace callcap::test
