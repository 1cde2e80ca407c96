// The text of `callcap report`.
#include "common/support/strings.h"
#include "tests/support/sandbox.h"
#include "tools/views/views.h"

namespace callcap::test {
namespace {

using Report = Sandbox;

TEST_F(Report, TreeIsPrunedMarkedAndAligned) {
  build_program("shop.c");
  record("--mode counts");
  EXPECT_EQ(report("--view tree --width 80"), R"(app | exit 0 | 1 thread | counts | 2,804 calls
main: 2,804 calls                                                     * hot path
with callees      %  calls  function
       2,804  100.0      1  * main
       2,800   99.9    100  * |- handle
       2,100   74.9    100  * |  |- parse
       2,000   71.3    100  * |  |  `- value
       1,800   64.2    900  * |  |     |- value (recursive)
         900   32.1    900    |  |     |  `- scan
         100    3.6    100    |  |     `- scan
         600   21.4    100    |  `- store
         500   17.8    500    |     `- scan
           3    0.1      3    `- 3 smaller callees
)");
  EXPECT_THAT(report("--all"), HasSubstr("`- c\n"));
  EXPECT_THAT(report("--depth 2"), AllOf(HasSubstr("handle"), Not(HasSubstr("parse"))));
  EXPECT_THAT(report("--min ' 30 % '"),
              AllOf(HasSubstr("value"), HasSubstr("store > ..."), Not(HasSubstr("500"))));
  EXPECT_THAT(refusal("callcap report rec --min 2ms 2>&1 >/dev/null | cat >&2"),
              HasSubstr("--sort"));
}

TEST_F(Report, FlatCountsRecursionOnce) {
  build_program("shop.c");
  record("--mode exact");
  std::map<std::string, Record> rows;
  int64_t self_sum = 0;
  for (Record& row : table("--view flat")) {
    self_sum += std::stoll(row["self_ns"]);
    rows[row["function"]] = row;
  }
  EXPECT_EQ(rows["value"]["calls"], "1000");
  EXPECT_EQ(rows["scan"]["calls"], "1500");
  EXPECT_EQ(std::stoll(rows["main"]["total_ns"]), self_sum);
  EXPECT_LE(std::stoll(rows["value"]["total_ns"]), std::stoll(rows["parse"]["total_ns"]));
  EXPECT_THAT(report("--view flat --sort calls --limit 1"),
              AllOf(HasSubstr("scan"), HasSubstr("(8 more functions)")));
}

TEST_F(Report, ChainsPassThroughCallsAndKeepsALongCall) {
  build_c(R"(
    KEEP void rare(void) { usleep(11000); }
    KEEP void side(void) { rare(); }
    KEEP void inner(void) { usleep(1500000); }
    KEEP void outer(void) { inner(); }
    int main(void) { outer(); side(); })");
  record("--mode exact");
  EXPECT_THAT(report("--view tree"), AllOf(HasSubstr("outer > inner"), HasSubstr("rare")));
}

TEST_F(Report, SumsAlikeThreadsAndShowsNames) {
  build_c(R"(LEAF(job)
    KEEP void* work(void* name) { NameProfile(name, PROFILE_THREADLEVEL, PROFILE_CURRENTID); REPEAT(9) job(); return 0; }
    int main(void) {
      NameProfile("nightly", PROFILE_GLOBALLEVEL, PROFILE_CURRENTID);
      NameProfile("shop", PROFILE_PROCESSLEVEL, PROFILE_CURRENTID);
      run_thread(work, "worker-1");
      run_thread(work, "worker-2");
    })");
  record("--mode counts");
  const Lines lines = split(report("--view tree"));
  EXPECT_THAT(lines.at(0), ::testing::StartsWith("nightly: shop | exit 0 | 3 threads"));
  EXPECT_THAT(lines.at(1), ::testing::StartsWith("worker-* (2 threads summed): 20 calls"));
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"work", 2}, {"work;job", 18}}));
}

TEST_F(Report, MarksAreInOrderOfTimeAndStayText) {
  build_c(R"(int main(void) {
    char text[300] = {0};
    for (int i = 0; i < 298; i += 2) memcpy(text + i, "é", 2);
    CommentMarkProfile(2, "=1+1\t\033[2J\n");
    CommentMarkAtProfile(1, 1, "long ago");
    CommentMarkProfile(3, text);
  })");
  record();
  std::vector<Record> marks = table("--view marks");
  ASSERT_EQ(marks.size(), 3);
  EXPECT_EQ(marks[0]["comment"], "long ago");
  EXPECT_EQ(marks[1]["comment"], R"('=1+1\t\x1b[2J\n)");
  EXPECT_EQ(marks[1]["tid"], marks[1]["pid"]);
  EXPECT_EQ(marks[2]["comment"].size(), 254) << "cut at a character boundary";
  EXPECT_THAT(report("--view marks"), AllOf(HasSubstr("to next"), Not(HasSubstr("\033"))));
}

TEST_F(Report, ALongNameIsNeverBrokenAndAMemberKeepsItsClass) {
  const std::string name = "a" + std::string(150, 'x') + "z";
  build_cxx(
      fmt::format("LEAF({0}) struct Outer{0} {{ static LEAF(inner) }}; int main() {{ {0}(); "
                  "Outer{0}::inner(); }}",
                  name));
  record("--mode counts");
  for (const char* view : {"overview", "tree", "flat"}) {
    EXPECT_THAT(report(fmt::format("--width 60 --view {}", view)),
                AllOf(HasSubstr(name), HasSubstr("Outer" + name + "::inner")))
        << view;
  }
  EXPECT_THAT(report("--view flat --names full"), HasSubstr("Outer" + name + "::inner()"));
}

TEST_F(Report, CxxNamesAreAsShortAsTheyCanBe) {
  write("other.cpp",
        "__attribute__((noinline)) static void init() { asm volatile(\"\"); } void other() { "
        "init(); }");
  build_cxx(R"(
    struct Key {};
    struct Token {};
    namespace shop {
    struct Cache {
      KEEP void put(Key&&) { OPAQUE(); }
      KEEP void put(const Key&) { OPAQUE(); }
      KEEP int size() const { OPAQUE(); return 0; }
    };
    template <class A, class B> struct Map { KEEP static void find() { OPAQUE(); } };
    template <class T> KEEP T alone(T value) { OPAQUE(); return value; }
    }
    namespace http { LEAF(parse) }
    namespace sql { LEAF(parse) }
    KEEP static void init() { OPAQUE(); }
    void other();
    int main() {
      shop::Cache cache;
      const Key key;
      cache.put(Key());
      cache.put(key);
      cache.size();
      shop::Map<int, Key>::find();
      shop::Map<int, Token>::find();
      shop::alone(1);
      http::parse();
      sql::parse();
      init();
      other();
    })",
            "-O1 other.cpp");
  record("--mode counts");
  Lines names;
  for (const std::string& line : split(report("--view flat --all")))
    names.push_back(line.substr(std::min<size_t>(line.size(), 12)));
  EXPECT_THAT(names,
              IsSupersetOf({"Cache::put(Key&&)", "Cache::put(const Key&)", "Cache::size",
                            "Map<..., Key>::find", "Map<..., Token>::find", "alone", "http::parse",
                            "sql::parse", "init [app.cpp]", "init [other.cpp]"}));
  EXPECT_THAT(report("--names full --all"), HasSubstr("shop::Cache::size() const"));
  EXPECT_THAT(calls(), IsSupersetOf(Counts{{"main;shop::Cache::put(Key&&)", 1},
                                           {"main;shop::alone<int>", 1}}));
}

TEST_F(Report, OpensWithoutTheBinaryFromACopy) {
  build_program("shop.c", "-O2 -m32");
  record();
  const std::string before = report("--all");
  EXPECT_EQ(ok("rm app && cp -r rec copy && rm -r rec && callcap report copy --all"), before);
}

TEST_F(Report, EveryViewTakesAnyWidth) {
  build_cxx(R"(#include <callcap/case.h>
    KEEP int* work(int stalls) { if (stalls) usleep(30000); return new int; }
    int main() { callcap_case_begin("one"); MarkCAP(1); REPEAT(2000) work(repetition == 1500); })",
            "-O2 -g --callcap-lines");
  record("--prof calltrace,perclassalloc,gc,heapdump --time work");
  for (const views::View& view : views::all_views()) {
    for (const int width : {1, 2, 3, 4, 9})
      EXPECT_THAT(report(fmt::format("--view {} --width {}", view.name, width)), HasSubstr("app"))
          << view.name;
  }
}

TEST_F(Report, ThreadsOfTheStandardLibraryGoByTheirOwnFunction) {
  build_cxx(R"(#include <future>
    #include <thread>
    KEEP void compactor(int) { OPAQUE(); } KEEP void writer(int) { OPAQUE(); } LEAF(flusher)
    int main() { std::thread(compactor, 1).join(); std::thread(writer, 2).join(); std::async(std::launch::async, flusher).get(); })");
  record("--mode counts");
  EXPECT_THAT(json(".threads[].name"), ElementsAre("main", "compactor", "writer", "flusher"));
}

}  // namespace
}  // namespace callcap::test
