// A recording of each format version must open, whole, for good. Never make these anew.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Format = Sandbox;

// One small program, once for each target, with every collector on.
TEST_F(Format, VersionOneOpensWhole) {
  ok(R"(tar -xzf "$SOURCE/tests/recordings/version-1.tar.gz")");
  EXPECT_THAT(report("--width 500"),
              AllOf(HasSubstr("2 processes"), Not(HasSubstr("readable part"))));
  EXPECT_EQ(calls(), (Counts{{"main", 2},
                             {"main;hot", 40000},
                             {"main;down", 2},
                             {"main;down;down", 18},
                             {"main;route", 2},
                             {"main;route;keep", 2}}));
  EXPECT_EQ(calls("--process everything-32 --between 1,2"), (Counts{{"main;hot", 20000}}));
  EXPECT_EQ(folded("live"), (Counts{{"main;route;keep", 24}}));
  EXPECT_GT(folded("wait")["main;route;keep"], 30'000'000);
  EXPECT_EQ(table("--view types").at(0)["type"], "Token");
  EXPECT_EQ(table("--view heap").at(0)["dump"], "late");
  EXPECT_EQ(table("--view measures").at(0)["sum"], "14");
  EXPECT_THAT(report("--view trace --process everything-64"), HasSubstr("keep(count=3)"));
  EXPECT_EQ(folded("ticks"), (Counts{{"main;route;keep", 3}}));
}

// Each archive has a record of every kind from both targets, and what its version exported of them.
// tests/recordings/make wrote it.
class Released : public Sandbox, public ::testing::WithParamInterface<const char*> {
 protected:
  Released() {
    ok(fmt::format(R"(tar -xJf "$SOURCE/tests/recordings/{}-full.tar.xz")", GetParam()));
  }

  // `command` gets $file, an old export, and $recording, and prints how today's export differs.
  void expect_no_difference(const char* files, size_t count, const char* command) const {
    const Lines names = split(ok(fmt::format("ls -d {}", files)));
    EXPECT_EQ(names.size(), count);
    for (const std::string& name : names) {
      const Result result = run(fmt::format("file={}; recording=${{file%.*}}; {}", name, command));
      EXPECT_EQ(result.status, 0) << name << result.err;
      EXPECT_EQ(result.out, "") << name;
      EXPECT_THAT(result.err, Not(HasSubstr("readable part"))) << name;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Released, ::testing::Values("version-1", "version-2"),
                         [](const auto& test) { return fmt::format("v{}", test.index + 1); });

// Fields may be added. Warnings may be reworded, and the estimate of the hooks' cost may improve.
TEST_P(Released, JsonKeepsEveryValue) {
  expect_no_difference("*.json", 11, R"sh(callcap export $recording --format json |
    jq -c --slurpfile old $file '. as $new | $old[0] | del(.warnings, .threads[].hook_ns) |
      (paths(type != "object" and type != "array") as $path |
        select(getpath($path) != ($new | getpath($path))) | $path),
      (paths(type == "array") as $path |
        select((getpath($path) | length) != ($new | getpath($path) | length)) | $path)')sh");
}

TEST_P(Released, OtherExportsAreUnchanged) {
  expect_no_difference("*.folded *.callgrind *.speedscope", 33,
                       "callcap export $recording --format ${file##*.} | cmp - $file");
}

// Stalls and their threads may be added to the one, and the other may store its names otherwise.
TEST_P(Released, ChromeAndPprofKeepEveryValue) {
  expect_no_difference(
      "*.chrome", std::string(GetParam()) == "version-1" ? 9 : 11,
      R"sh(events() { jq -c '.traceEvents[] | select(.ph != "M" and (.name | startswith("stall in") | not))'; }
    callcap export $recording --format chrome | events | cmp - <(events < $file))sh");
  expect_no_difference(
      "*.pprof", 11,
      R"sh(samples() { go tool pprof -raw $1 | sed '/^Comment: warning/d; /^Locations/,$d'; }
    callcap export $recording --format pprof -o new && samples new | grep . | cmp - <(samples $file | grep .))sh");
}

TEST_P(Released, RangesAreUnchanged) {
  expect_no_difference("*.between-*", 6,
                       "callcap export $recording --format folded --metric calls --between "
                       "${file##*between-} | diff - $file");
}

TEST_P(Released, ComparesAndMergesWithTodaysRecordings) {
  build_program("everything.cpp", "-O2 -g --callcap-params");
  record("--mode counts");
  EXPECT_THAT(ok("callcap diff 64-counts rec --fail-on 'calls > +0 in hot' "
                 "--fail-on 'calls < -0 in hot'"),
              HasSubstr("ok 'calls > +0 in hot'"));
  const int64_t own = calls().at("main;hot");
  ok("mv rec today && callcap merge -o rec 64-counts today");
  int64_t both = 0;
  // Built in different directories, its static functions are namesakes.
  for (const auto& [path, count] : calls("--focus hot")) both += count;
  EXPECT_EQ(both, 2 * own);
}

}  // namespace
}  // namespace callcap::test
