// Feeds each file in tests/plugin/ir to the passes on its RUN line, and checks the result.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

namespace fs = std::filesystem;

class Plugin : public Sandbox, public ::testing::WithParamInterface<fs::path> {};

TEST_P(Plugin, PassesFileCheck) {
  const Result result = run(fmt::format(
      R"sh(opt $(opt --version | grep -q "version 14" && echo -opaque-pointers) -load-pass-plugin='{0}/{1}/callcap-plugin.so' -passes="$(sed -n 's/^; RUN: //p' '{2}')" \
             -S '{2}' | FileCheck '{2}')sh",
      CALLCAP_BUILD_DIR, CALLCAP_LIBDIR, GetParam().native()));
  EXPECT_EQ(result.status, 0) << result.err;
}

using Verifier = Sandbox;

// Clang itself does not check what a plugin leaves, and may miscompile it.
TEST_F(Verifier, AcceptsWhatThePluginLeaves) {
  write("tail.cpp", R"(#include <string>
    long next(long);
    void add(std::string& text, const char* more) { text.append(more); }
    int narrow(long number) { return number < 0 ? 0 : (int)next(number); })");
  ok(R"(set -e; cp "$SOURCE"/tests/{programs/everything.cpp,scenarios/corpus/{coroutine_generator.cpp,exception_rethrow.cpp}} .
    for flags in -O0 -O2 '-O2 -m32 -fPIC'; do
      for file in *.cpp; do
        callcap c++ -std=c++20 $flags --callcap-lines --callcap-params -I"$SOURCE/tests/programs" -emit-llvm -c $file -o out.bc
        opt -passes=verify -disable-output out.bc
      done
    done)");
}

std::vector<fs::path> ir_files() {
  return {fs::directory_iterator(CALLCAP_SOURCE_DIR "/tests/plugin/ir"), fs::directory_iterator()};
}

INSTANTIATE_TEST_SUITE_P(, Plugin, ::testing::ValuesIn(ir_files()),
                         [](const auto& test) { return test.param.stem().native(); });

}  // namespace
}  // namespace callcap::test
