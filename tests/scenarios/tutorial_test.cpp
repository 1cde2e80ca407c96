// The commands of docs/tutorial.md do what it says.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Tutorial = Sandbox;

TEST_F(Tutorial, FindsMendsAndGuardsTheSlowSpot) {
  ok(R"(ln -s "$SOURCE/examples" examples; ln -s ')" CALLCAP_BUILD_DIR R"(' build
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$SOURCE/docs/tutorial.md" > steps)");
  const std::string out = ok("TMPDIR=$PWD bash -e steps");
  EXPECT_THAT(out, AllOf(HasSubstr("total_of > price_of"), ContainsRegex("26 +const json catalog"),
                         ContainsRegex("slow -> fast: calls [0-9,]+ -> [0-9,]+ .-9[0-9]"),
                         HasSubstr("\nok 'work > +10%'"),
                         ContainsRegex("\nFAIL 'work > [^\n]* most in price_of"),
                         HasSubstr("exit status 1")));
}

TEST_F(Tutorial, TheReadmesSmallestUseWorks) {
  ok(R"(ln -s "$SOURCE/examples" examples; ln -s ')" CALLCAP_BUILD_DIR R"(' build
    sed -n '/^export PATH/,/^callcap report/p' "$SOURCE/README.md" | sed "s|^clang-19|$CLANG|" > steps)");
  EXPECT_THAT(ok("bash -e steps"), ContainsRegex("1,000,000 +steps"));
}

}  // namespace
}  // namespace callcap::test
