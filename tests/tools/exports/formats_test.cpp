// Each export in its real reader.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Export : public Sandbox {
 protected:
  Export() {
    build_program("shop.c", "-O2 -g");
    record("--mode exact", "worker-1 worker-2");
    for (const auto& [path, ns] : folded("time")) whole_ns_ += ns;
  }

  int64_t whole_ns_ = 0;
};

TEST_F(Export, FoldedInFlameGraph) {
  const std::string svg =
      ok("callcap export rec --format folded --metric calls | "
         "perl $(dpkg -L libdevel-nytprof-perl | grep flamegraph.pl$ | head -1) 2>&1");
  EXPECT_THAT(svg, AllOf(HasSubstr("all (2,826 samples"), HasSubstr("store (600 samples"),
                         Not(HasSubstr("Ignored"))));
}

TEST_F(Export, PprofInGoTool) {
  ok("callcap export rec --format pprof -o app.pb.gz");
  const auto pprof = [&](const char* options) {
    return ok(fmt::format("HOME=$PWD go tool pprof {} app.pb.gz 2>&1", options));
  };
  EXPECT_THAT(pprof("-top -unit=ns"), HasSubstr(fmt::format("of {}ns total", whole_ns_)));
  EXPECT_THAT(
      pprof("-top -lines -sample_index=calls"),
      AllOf(HasSubstr("of 2826 total"), ContainsRegex(" 1500 [^\n]* scan [^\n]*shop.c:[0-9]")));
  EXPECT_THAT(pprof("-top -sample_index=calls -tagfocus=thread=worker-1"),
              HasSubstr("accounting for 11,"));
}

TEST_F(Export, CallgrindInAnnotate) {
  const std::string text =
      ok("callcap export rec --format callgrind -o out && "
         "callgrind_annotate --tree=caller --inclusive=yes --threshold=100 out 2>&1");
  EXPECT_THAT(text, Not(HasSubstr("WARNING")));
  EXPECT_THAT(text, ContainsRegex(fmt::format("{} .100.0%. 2,826 .100.0%. +PROGRAM TOTALS",
                                              fmt::group_digits(whole_ns_))));
  EXPECT_THAT(text, AllOf(HasSubstr("shop.c:value (900x)"), HasSubstr("shop.c:store (500x)")));
  EXPECT_THAT(text, ContainsRegex("1,500 [^\n]*LEAF.scan."))
      << "the cost is on the function's line";
  EXPECT_THAT(text, ContainsRegex("2,000 [^\n]*\\* +[^\n]*shop.c:value"))
      << "recursion counts once";
}

TEST_F(Export, SpeedscopeInItsOwnPage) {
  const Lines rows =
      split(ok("callcap export rec --format speedscope --metric calls --thread main -o app.json && "
               R"(node "$SOURCE/tests/readers/speedscope.js" app.json)"));
  EXPECT_THAT(rows, Contains(ContainsRegex("^2,804 .* main$")));
  EXPECT_THAT(rows, Contains(ContainsRegex(" 1,500 .* scan$")));
}

TEST_F(Export, JsonInJq) {
  const auto query = [&](const char* filter) {
    return ok(fmt::format("callcap export rec --format json | jq -c '{}'", filter));
  };
  EXPECT_EQ(query("[.trees[].paths[].calls] | add"), "2826\n");
  EXPECT_EQ(query("[.trees[].paths[] | select(.parent == null).total_ns] | add"),
            fmt::format("{}\n", whole_ns_));
  EXPECT_EQ(query("[.threads[.marks[].thread].name]"), "[\"worker-1\",\"worker-2\"]\n");
  EXPECT_EQ(query(". as $all | .trees[].paths as $paths | $paths[] | select(.calls == 500) | "
                  "$all.functions[$paths[.parent].function].name"),
            "\"store\"\n");
}

using DeepTree = Sandbox;

TEST_F(DeepTree, IsWrittenInSpaceThatGrowsOnlyWithItsDepth) {
  std::string source = "KEEP void f0(void) { OPAQUE(); }\n";
  for (int level = 1; level < 1500; ++level)
    source += fmt::format("KEEP void f{}(void) {{ f{}(); OPAQUE(); }}\n", level, level - 1);
  build_c(source + "int main(void) { f1499(); }", "-O0");
  record("--mode counts");
  EXPECT_EQ(table("").back().at("path"), "[1491 frames];f9;f8;f7;f6;f5;f4;f3;f2;f1;f0");
  ok("callcap export rec --format speedscope -o app.json");
  EXPECT_LT(read("app.json").size(), 1500 * 300);
  EXPECT_THAT(split(ok(R"(node "$SOURCE/tests/readers/speedscope.js" app.json)")),
              Contains("21 (1.4%) 1 (0.07%) f20"));
}

}  // namespace
}  // namespace callcap::test
