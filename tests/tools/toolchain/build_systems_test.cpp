// callcap in other people's builds.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Builds : public Sandbox {
 protected:
  Builds() {
    write("lib.c", R"(static volatile int sink;
      __attribute__((noinline)) static void inner(void) { sink++; }
      void from_lib(void) { inner(); })");
    write("main.c", R"(#include <cecap.h>
      void from_lib(void);
      int main(void) { StartCAP(); for (int i = 0; i < 500; i++) from_lib(); MarkCAP(1); return 0; })");
  }

  void expect_counts(const std::string& context,
                     const Counts& expected = {{"main;from_lib", 500},
                                               {"main;from_lib;inner", 500}}) const {
    const Result result = run("rm -rf rec; CALLCAP_OUTPUT=rec ./app");
    EXPECT_EQ(result.err, "") << context;
    EXPECT_EQ(calls(), expected) << context;
  }
};

TEST_F(Builds, EveryWayOfLinkingCountsEachCallOnce) {
  for (const char* flags :
       {"-flto=thin -fuse-ld=lld", "-flto -fuse-ld=lld", "-flto", "-flto=thin -O0 -fuse-ld=lld",
        "-flto -static -fuse-ld=lld", "-flto -static", "-fno-pic -no-pie",
        "-m32 -flto -fuse-ld=lld",
        "-s -fvisibility=hidden -ffunction-sections -Wl,--gc-sections,--as-needed",
        "-static -fuse-ld=lld -Wl,--gc-sections", "-masm=intel", "-fsanitize=address,undefined",
        "-fsanitize=thread"}) {
    ok(fmt::format("callcap-cc -O2 {} main.c lib.c -o app", flags));
    expect_counts(flags);
  }
}

TEST_F(Builds, EveryStepOfABuildTakesTheSameFlags) {
  write("empty.s", ".section .note.GNU-stack, \"\", @progbits\n");
  write("common.h", "#include <cecap.h>\n");
  write("arguments", "-c 'lib.c' --callcap-keep=none");
  ok(R"(set -e; cc='callcap-cc -Wall -Werror -O2'
    callcap-cc -v; callcap-cc --version; $cc -E main.c | grep -q StartProfile; $cc -M main.c | grep -q cecap.h; $cc -fsyntax-only main.c
    $cc -x c-header common.h -o common.pch; $cc -include-pch common.pch -c main.c; $cc @arguments; callcap-cc -Werror -c empty.s
    echo 'int x;' | $cc -S -xc - -o /dev/null; $cc -r lib.o empty.o -o part.o; $cc main.o part.o -o app)");
  expect_counts("steps");
  ok("gcc -O2 -c lib.c && callcap-cc main.o lib.o -o app");
  expect_counts("GCC's object is plain", {});
}

// A program has a thread pointer of its own, which must neither reach a library nor clash with one.
TEST_F(Builds, LibrariesWorkHoweverTheirObjectsWereMade) {
  write("big.c", "__thread char big[65536]; char* get(void) { return big; }");
  write("host.c", R"(#include <dlfcn.h>
    int main(void) { return dlopen("./lib.so", RTLD_NOW) == 0; })");
  for (const char* flags : {"", "-fuse-ld=lld", "-fuse-ld=gold", "-m32", "-m32 -fuse-ld=lld"}) {
    for (const char* shared : {"-shared", "-Wl,-shared -no-pie -nostartfiles"}) {
      ok(fmt::format(R"(set -e; cc='callcap-cc -O2 {}'; $cc -c lib.c; $cc -fPIC -c big.c
        $cc {} lib.o big.o -o lib.so; $cc host.c -o host; ./host; $cc main.c ./lib.so -o app)",
                     flags, shared));
      expect_counts(fmt::format("{} {}", flags, shared));
    }
  }
  ok("callcap-cc -O2 -c lib.c && ld -r lib.o -o part.o && objcopy -G from_lib part.o && "
     "callcap-cc -O2 main.c part.o -o app");
  expect_counts("all other symbols made local");
}

TEST_F(Builds, ATinyFunctionIsKeptOnlyWhereThatCostsNothing) {
  build_c(R"(static volatile int sink;
    static void add(void) { sink++; }
    LEAF(work)
    static void tiny_once(void) { add(); }
    static void tiny_in_a_loop(void) { add(); }
    static void calls_in_a_loop(void) { work(); }
    int main(void) { tiny_once(); REPEAT(500) { tiny_in_a_loop(); calls_in_a_loop(); } })");
  expect_counts("keep auto", {{"main", 1},
                              {"main;tiny_once", 1},
                              {"main;calls_in_a_loop", 500},
                              {"main;calls_in_a_loop;work", 500}});
}

TEST_F(Builds, TheHeadersSuitOldCompilersInAnyOrder) {
  ok(R"(set -e; cd "$SOURCE/runtime/include"
    for switch in '' -DCALLCAP_DISABLE; do for order in 'sort' 'sort -r'; do
      check="-pedantic -Wall -Wextra -Werror -fsyntax-only -DPERF $switch -I."
      ls cecap.h measure.h callcap/*.h | grep -v 'gtest\|benchmark' | $order | sed 's/.*/#include <&>/' | gcc -std=c99 $check -xc -
      ls *.h callcap/* | grep -v gtest | $order | sed 's/.*/#include <&>/' | g++ -std=c++11 $check -xc++ -
      g++ -std=c++14 $check -xc++ - <<< '#include <callcap/gtest.h>'
    done; done)");
}

TEST_F(Builds, ExclusionsComeFromFlagsFilesAndMacros) {
  write("list", "\xef\xbb\xbf# a comment\r\n\r\n  inn*  \rfile: nothing.c\r\n");
  const std::pair<const char*, Counts> cases[] = {
      {"--callcap-exclude=from_lib", {{"main;inner", 500}}},
      {"--callcap-exclude-file='l*.c'", {}},
      {"--callcap-exclude-from=list", {{"main;from_lib", 500}}}};
  for (const auto& [flags, expected] : cases) {
    ok(fmt::format("callcap-cc -O2 {} main.c lib.c -o app", flags));
    expect_counts(flags, expected);
  }
  EXPECT_THAT(refusal("callcap-cc --callcap-exclude-from=missing main.c"), HasSubstr("missing"));
  write("lib.c",
        "#include <callcap/attributes.h>\nstatic volatile int sink;\n"
        "CALLCAP_KEEP static void tiny(void) { sink++; }\nstatic void loop(void) { while (sink < "
        "0) sink++; }\n"
        "CALLCAP_EXCLUDE void from_lib(void) { tiny(); loop(); }");
  EXPECT_THAT(ok("callcap-cc -O2 -Rpass=callcap main.c lib.c -o app 2>&1"),
              AllOf(HasSubstr("skipped from_lib: no_instrument_function"), HasSubstr("kept loop: "),
                    HasSubstr("hooked tiny")));
  expect_counts("macros", {{"main;loop", 500}, {"main;tiny", 500}});
}

TEST_F(Builds, SuggestWritesAFileThatRemovesTheHottestHooks) {
  build_cxx(
      "struct A { KEEP void operator*() { OPAQUE(); } KEEP void operator*=(int) { spin_ms(5); } };"
      "int main() { A a; REPEAT(20000000) *a; a *= 1; }");
  record();
  ok("callcap suggest rec --max-cost 1% -o list && callcap c++ -O2 -include "
     "\"$SOURCE/tests/programs/prelude.h\" --callcap-exclude-from=list app.cpp -o app");
  record();
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;A::operator*=", 1}}));
}

TEST_F(Builds, SuggestNamesTheBusiestOfTheOverloadsThatGoTogether) {
  build_cxx(
      "KEEP void step(char) { OPAQUE(); } KEEP void step(int) { OPAQUE(); } KEEP void step(long) { "
      "OPAQUE(); } int main() { step('a'); REPEAT(20000000) step(1); step(1L); }");
  record();
  EXPECT_THAT(ok("callcap suggest rec --max-cost 1%"),
              HasSubstr("# step(int) and 2 overloads: 20,000,002 calls"));
}

TEST_F(Builds, CMakeFindsThePackage) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
    project(user C)
    find_package(callcap REQUIRED)
    add_library(lib STATIC lib.c)
    callcap_instrument(lib KEEP none EXCLUDE "inn*")
    add_executable(app main.c)
    target_link_libraries(app lib))");
  const std::string configure =
      fmt::format("rm -rf b; cmake -B b -DCMAKE_PREFIX_PATH='{}'", CALLCAP_BUILD_DIR);
  ok(configure + " -DCMAKE_C_COMPILER=$CLANG && cmake --build b && cp b/app .");
  expect_counts("main has the runtime and no hooks", {{"from_lib", 500}});
  EXPECT_THAT(ok("readelf -rW app"), AllOf(HasSubstr("__callcap_enter"), Not(HasSubstr("TPOFF"))));
  EXPECT_THAT(run(configure + " -DCMAKE_C_COMPILER=gcc").err,
              ContainsRegex("for Clang [0-9]+, but the compiler is GNU"));
  EXPECT_THAT(ok(configure + " -DCALLCAP_DISABLE=ON -DCMAKE_C_FLAGS='-Wall -Werror' >log && cmake "
                             "--build b >log && ldd b/app && nm b/app"),
              Not(ContainsRegex("libcallcap|Profile")));
}

TEST_F(Builds, CMakeTakesALinkedPackageAndLongExclusionsAndExportsNothingIfDisabled) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
    project(user C)
    find_package(callcap REQUIRED)
    add_library(lib STATIC lib.c)
    callcap_instrument(lib EXCLUDE_FROM excluded)
    add_executable(app main.c)
    target_link_libraries(app lib)
    install(TARGETS lib EXPORT user)
    install(EXPORT user DESTINATION .))");
  ok(fmt::format(
      R"(mkdir root; ln -s '{}/lib' root; (seq -f some::long_name_%g 5000; echo inner) > excluded
    CC=$CLANG cmake -B b -DCMAKE_PREFIX_PATH=$PWD/root && cmake --build b && cp b/app .)",
      CALLCAP_BUILD_DIR));
  EXPECT_THAT(ok("CALLCAP_OUTPUT=rec ./app; callcap export rec --format folded --metric calls"),
              "from_lib 500\n");
  EXPECT_THAT(ok(R"(cmake b -DCALLCAP_DISABLE=ON > log && cmake --build b > log &&
    cmake --install b --prefix out > log && cat out/*.cmake)"),
              Not(HasSubstr("callcap::")));
}

TEST_F(Builds, PkgConfigGivesTheFlags) {
  ok(
      fmt::format("export PKG_CONFIG_PATH='{}/lib/pkgconfig'; $CLANG -O2 $(pkg-config --cflags "
                  "callcap) main.c lib.c -o app $(pkg-config --libs callcap)",
                  CALLCAP_BUILD_DIR));
  expect_counts("pkg-config");
}

TEST_F(Builds, CcacheMissesWhenThePluginOrAnOptionChanges) {
  EXPECT_EQ(
      ok(fmt::format(R"(set -e; cmake --install '{}' --prefix p >log; export CCACHE_DIR=$PWD/cache
    misses() {{ ccache $CLANG $(p/bin/callcap flags --compile $1) -c lib.c; ccache --print-stats | awk '/^cache_miss/ {{ printf $2 }}'; }}
    misses; misses; misses --callcap-keep=all; echo >> p/lib/callcap/callcap-pass.so; misses)",
                     CALLCAP_BUILD_DIR)),
      "1123");
}

TEST_F(Builds, AnotherVersionOfClangOrOfTheHooksIsNamed) {
  write("other.c",
        "void LLVMGetVersion(unsigned* major, unsigned* minor, unsigned* patch) { *major = 99; }");
  EXPECT_THAT(
      run("gcc -shared other.c -o other.so && LD_PRELOAD=./other.so callcap-cc -c lib.c").err,
      ContainsRegex("for Clang [0-9]+, but was loaded into Clang 99"));
}

// Pitfall of any scheme in which a caller knows its callee: the linker may choose another.
TEST_F(Builds, WrappedPreloadedAndOverriddenFunctionsAreTheOnesThatRun) {
  write("names.c",
        R"(__attribute__((weak)) int weak(void) { return 1; } int wrapped(void) { return 1; }
    int preloaded(void) { return 1; } int inner(void) { return preloaded(); })");
  write("other.c", "int preloaded(void) { return 100; }");
  write("user.c", R"(int wrapped(void), inner(void), __real_wrapped(void);
    __attribute__((noinline)) int weak(void) { return 10; } int __wrap_wrapped(void) { return 1 + __real_wrapped(); }
    int main(void) { int sum = 0; for (int i = 0; i < 100; i++) sum += weak() + wrapped() + inner(); return sum != 11200; })");
  write("exports", "{ global: weak; wrapped; preloaded; inner; local: *; };");
  ok(R"(set -e; cc='callcap-cc -O0 -ffunction-sections -Wl,--gc-sections'; $cc -shared -fPIC other.c -o other.so
    $cc -shared -fPIC names.c -o names.so -Wl,--version-script=exports; $cc user.c ./names.so -Wl,--wrap=wrapped -o app
    CALLCAP_MODE=counts CALLCAP_OUTPUT=rec LD_PRELOAD=./other.so ./app)");
  EXPECT_EQ(calls(), (Counts{{"main", 1},
                             {"main;weak", 100},
                             {"main;__wrap_wrapped", 100},
                             {"main;__wrap_wrapped;wrapped", 100},
                             {"main;inner", 100},
                             {"main;inner;preloaded", 100}}));
  EXPECT_EQ(ok("nm -D --defined-only -j other.so"), "preloaded\n");
}

TEST_F(Builds, TheInstallExplainsItself) {
  EXPECT_THAT(ok("callcap doctor"),
              AllOf(ContainsRegex("ok +plugin"), ContainsRegex("ok +32-bit")));
  EXPECT_THAT(run("CALLCAP_OUTPUT=/proc/x callcap doctor").out, ContainsRegex("FAULT +output"));
  EXPECT_THAT(ok("callcap --version"), ContainsRegex("LLVM [0-9.]+, recording format 3"));
  EXPECT_THAT(ok(fmt::format("MANPATH='{}/share/man' man callcap-report", CALLCAP_BUILD_DIR)),
              HasSubstr("--view"));
  EXPECT_EQ(ok(R"(. "$SOURCE/tools/completion.bash"
    try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _callcap callcap; echo "${COMPREPLY[*]}"; }
    try callcap rec; try callcap report --fo; try callcap report --view cal)"),
            "record\n--focus\ncallers\n");
}

}  // namespace
}  // namespace callcap::test
