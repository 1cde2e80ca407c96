#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>

#include "common/base/glob.h"

namespace callcap::glob {
namespace {

TEST(Glob, AgreesWithTheCLibrary) {
  std::mt19937 random(1);
  const auto text_of = [&](std::vector<std::string> pieces) {
    std::string text;
    for (unsigned left = random() % 6; left > 0; --left) text += pieces[random() % pieces.size()];
    return text;
  };
  for (int round = 0; round < 20000; ++round) {
    const std::string pattern =
        text_of({"a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "[[:digit:]]", "\\*"});
    const std::string text = text_of({"a", "b", "c", "1", "-"});
    ASSERT_EQ(matches(pattern.c_str(), text.c_str()),
              fnmatch(pattern.c_str(), text.c_str(), 0) == 0)
        << pattern << " on " << text;
  }
}

TEST(Glob, APatternMatchesItsOwnText) {
  for (const char* name : {"operator[]", "Table::operator[]", "f<int[3]>", "open["})
    EXPECT_TRUE(matches_function(name, name)) << name;
}

TEST(Glob, OuterScopesAndTemplateArgumentsMayBeLeftOut) {
  const char* name = "lib::Box<std::pair<int, int>>::put";
  for (const char* pattern : {"put", "Box::put", "lib::Box::put", "::lib::*", "Box<*>::put"})
    EXPECT_TRUE(matches_function(pattern, name)) << pattern;
  for (const char* pattern : {"ut", "ox::put", "::Box::put", "pair*", "Box"})
    EXPECT_FALSE(matches_function(pattern, name)) << pattern;
  EXPECT_TRUE(matches_scope("Box", name));
  EXPECT_TRUE(matches_scope("lib", name));
  EXPECT_FALSE(matches_scope("put", name));
  EXPECT_TRUE(matches_file("src/*.c", "/home/x/src/a.c"));
  EXPECT_FALSE(matches_file("rc/a.c", "/home/x/src/a.c"));
}

}  // namespace
}  // namespace callcap::glob
