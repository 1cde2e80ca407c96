// The patterns by which users name functions.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Patterns = Sandbox;

TEST_F(Patterns, ARunTimePatternSeesAllOfALongTemplateName) {
  build_cxx(R"(template <class, class> struct Couple {}; struct Widget; struct Gadget;
    template <class T> KEEP void take() { OPAQUE(); }
    int main() { take<Couple<Couple<Widget, Widget>, Couple<Widget, Widget>>>(); REPEAT(2) take<Couple<Couple<Widget, Widget>, Couple<Widget, Gadget>>>(); })");
  record("--methods 'take<Couple<Couple<Widget? Widget>? Couple<Widget? Gadget>*'");
  EXPECT_THAT(calls(), ElementsAre(::testing::Pair(HasSubstr("take"), 2)));
}

TEST_F(Patterns, APatternMeansTheSameInPluginRuntimeAndTools) {
  const std::string source =
      R"(namespace app { struct Parser { KEEP static void read_token() { OPAQUE(); } }; LEAF(read_file) }
    LEAF(read_line)
    int main() { app::Parser::read_token(); app::read_file(); read_line(); })";
  const auto readers = [&](const std::string& options) {
    std::string names;
    for (const auto& [path, count] : calls(options)) {
      if (const size_t at = path.find("read_"); at != std::string::npos) names += path[at + 5];
    }
    std::ranges::sort(names);
    return names;
  };
  for (const auto& [glob, chosen, others] : std::vector<std::array<std::string, 3>>{
           {"Parser::*", "t", "fl"}, {"read_[lf]*", "fl", "t"}, {"::read_*", "l", "ft"}}) {
    build_cxx(source, "-O2 '--callcap-exclude=" + glob + "'");
    record();
    EXPECT_EQ(readers(""), others) << glob;
    build_cxx(source);
    record();
    EXPECT_EQ(readers("--hide '" + glob + "'"), others) << glob;
    record("--methods '" + glob + "'");
    EXPECT_EQ(readers(""), chosen) << glob;
  }
}

}  // namespace
}  // namespace callcap::test
