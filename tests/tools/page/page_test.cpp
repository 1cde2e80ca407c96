// The page of `callcap html` in real browsers. tests/readers/page.js has what is done on it.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Page = Sandbox;

TEST_F(Page, CanBeExploredWithMouseAndKeys) {
  build_program("shop.c");
  record("", "worker-1");
  write("flat", report("--view flat --table"));
  write("callers", report("--view callers --focus scan --table"));
  ok(R"(callcap html rec -o page.html && node "$SOURCE/tests/readers/page.js" explore page.html)");
}

TEST_F(Page, ShowsTheDifferenceOfTwoRecordings) {
  build_program("shop.c");
  ok("callcap record -o old -- ./app");
  build_program("shop.c", "-O2 -DLINEAR_LOOKUP");
  record();
  ok(R"(callcap html old rec && node "$SOURCE/tests/readers/page.js" difference callcap.html)");
  ok(R"(callcap html old rec --limit 2 && node "$SOURCE/tests/readers/page.js" prunedDifference callcap.html)");
}

TEST_F(Page, HoldsSourceTextOnlyOnRequest) {
  build_program("shop.c", "-O2 --callcap-lines");
  record();
  EXPECT_THAT(ok("callcap html rec -o -"), Not(HasSubstr("scan(")));
  ok(R"(callcap html rec --source && node "$SOURCE/tests/readers/page.js" source callcap.html)");
  build_program("shop.c");
  record();
  ok(R"(callcap html rec && node "$SOURCE/tests/readers/page.js" noSource callcap.html)");
}

TEST_F(Page, WhatALimitLeavesOutIsNotItsCallersOwn) {
  build_program("shop.c");
  record("--mode counts");
  const std::string data =
      "callcap html rec --limit 2 -o - | grep -oP 'id=.data.>\\K.*(?=</script)'";
  EXPECT_EQ(ok(data + " | jq '[.trees[].self[0][]] | add'"), "2804\n");
}

TEST_F(Page, PrunesALargeTreeAndSaysSo) {
  build_program("growing.c");
  record("--mode counts", "1 50000 11");
  ok(R"(callcap html rec && node "$SOURCE/tests/readers/page.js" pruned callcap.html)");
}

}  // namespace
}  // namespace callcap::test
