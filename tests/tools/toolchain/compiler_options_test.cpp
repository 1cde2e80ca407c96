// Whatever builds with Clang builds with callcap.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Toolchains : public Sandbox {
 protected:
  Toolchains() {
    write("step.c", "volatile int sink; __attribute__((noinline)) void step(void) { sink++; }");
    write("main.c",
          "void step(void); int main(void) { for (int i = 0; i < 7; i++) step(); return 0; }");
  }

  void expect_counted(const std::string& build, const std::string& options = "") const {
    ok("rm -f app && " + build);
    record(options);
    EXPECT_EQ(by_function(calls())["step"], 7) << build;
    EXPECT_THAT(json(".processes | length"), ElementsAre("1")) << build;
  }

  [[nodiscard]] static std::string cmake(const std::string& options) {
    return fmt::format(
        "rm -rf b && cmake -B b -G Ninja -DCMAKE_PREFIX_PATH='{}' {} && cmake --build b && cp "
        "b/app .",
        CALLCAP_BUILD_DIR, options);
  }
};

TEST_F(Toolchains, TheDriverSaysWhatIsLinked) {
  ok("callcap-cc -O2 -c main.c step.c && ar rcs liball.a main.o step.o");
  for (const char* inputs :
       {"-Wl,main.o,step.o", "-L. -Xlinker -lall",
        "-Wl,--whole-archive liball.a -Wl,--no-whole-archive",
        "--target=i686-linux-gnu main.c step.c", "-m32 -m64 main.o step.o",
        "main.o step.o -Wl,-static -static-libgcc -no-pie", "@<(echo main.o step.o)",
        "-masm=intel -fno-integrated-as main.c step.c",
        "-masm=intel -m32 -save-temps -fno-pie -no-pie main.c step.c"})
    expect_counted(fmt::format("callcap-cc -O2 {} -o app", inputs));
  ok("callcap-cc -O2 -c main.c step.c");
  for (const char* partial : {"-Wl,--relocatable", "-Xlinker -r", "-Wl,-x,-i"})
    expect_counted(fmt::format(
        "callcap-cc -nostdlib -no-pie {} step.o -o part.o && callcap-cc main.o part.o -o app",
        partial));
}

// As rustc does for a static program.
TEST_F(Toolchains, AStaticLinkMayNameLibcItselfAndEndWithSharedLibrariesAllowed) {
  for (const char* kind : {"-static", "-static-pie", "-static-pie -fuse-ld=lld"}) {
    expect_counted(
        fmt::format("callcap-cc -O2 {} -nodefaultlibs main.c step.c -o app "
                    "-Wl,--start-group -lc -lgcc_eh -lgcc -Wl,--end-group,-Bdynamic",
                    kind));
    EXPECT_THAT(ok("readelf -d app"), Not(HasSubstr("NEEDED"))) << kind;
  }
}

TEST_F(Toolchains, LibcIsFoundInALinkInAnySpelling) {
  ok("callcap-cc -O2 -c main.c step.c");
  const char* all_by_hand =
      "--no-standard-libraries $(for f in crt1 crti crtbeginT; do $CLANG -print-file-name=$f.o; "
      "done) -Wl,--start-group -lc -lgcc_eh -lgcc -Wl,--end-group $(for f in crtend crtn; do "
      "$CLANG -print-file-name=$f.o; done)";
  for (const char* flags : {"-nodefaultlibs -Wl,--start-group,-l,c,-lgcc_eh,-lgcc,--end-group",
                            "-nodefaultlibs '-Wl,-(,--library=c,--library,gcc_eh,-lgcc,-)'",
                            "-nodefaultlibs -Wl,--start-group -lc -lgcc_eh -lgcc -fuse-ld=lld",
                            "-nodefaultlibs -Wl,--start-group -lc -lgcc_eh -lgcc",
                            "-Wl,--push-state,--as-needed -lm -Wl,--pop-state", all_by_hand})
    expect_counted(fmt::format("callcap-cc -static main.o step.o -o app {}", flags));
}

TEST_F(Toolchains, ALinkWithASharedLibcMayEndWithArchives) {
  ok("callcap-cc -O2 -c main.c step.c");
  for (const char* flags : {"-lc -Wl,-Bstatic -lgcc -lgcc_eh", "-lc -Wl,-Bstatic -fuse-ld=lld",
                            "-lc -Wl,-Bstatic -lgcc -fuse-ld=gold",
                            "-lc -Wl,-Bstatic,--push-state,-Bdynamic,-lm,--pop-state"}) {
    expect_counted(fmt::format("callcap-cc -nodefaultlibs main.o step.o -o app {}", flags));
    EXPECT_THAT(ok("readelf -d app"), HasSubstr("libcallcap.so")) << flags;
  }
}

TEST_F(Toolchains, AnOptionThatOnlyNamesLibcsArchiveLeavesTheLinkDynamic) {
  ok("callcap-cc -O2 -c main.c step.c && mkdir maps");
  for (const char* flags :
       {"-Wl,--exclude-libs,libc.a", "-Xlinker -exclude-libs -Xlinker libc.a", "-Wl,-soname,libc.a",
        "-Wl,--exclude-libs=libc.a", "-Wl,-Map=maps/libc.a"}) {
    expect_counted(fmt::format("callcap-cc main.o step.o -o app {}", flags));
    EXPECT_THAT(ok("readelf -d app"), HasSubstr("libcallcap.so")) << flags;
  }
}

TEST_F(Toolchains, MesonTakesCallcapAsADependencyWithoutAWarning) {
  write("meson.build",
        "project('app', 'c')\nexecutable('app', 'main.c', 'step.c', dependencies: "
        "dependency('callcap'))\n");
  for (const char* compiler : {"$CLANG", "ccache $CLANG"}) {
    expect_counted(
        fmt::format("rm -rf b && export CCACHE_DIR=$PWD/cache && CC=\"{}\" "
                    "PKG_CONFIG_PATH='{}/lib/pkgconfig' meson setup b --werror && ninja -C b && cp "
                    "b/app .",
                    compiler, CALLCAP_BUILD_DIR));
  }
}

TEST_F(Toolchains, UnusualCommandsWorkAsWithClang) {
  expect_counted("ln -s $(which callcap-cc) cc && ./cc -O2 main.c step.c -o app");
  expect_counted(
      "callcap-cc -O2 -shared -fPIC -nostdlib -Wl,-Bstatic step.c -o $PWD/step.so && callcap-cc "
      "main.c $PWD/step.so -o app");
  write("bare.c", R"(void _start(void) { __asm__ volatile("syscall" :: "a"(60), "D"(7)); })");
  EXPECT_EQ(run("callcap-cc -O2 -nostdlib -static bare.c -o bare && ./bare").status, 7);
  ok("callcap-cc -cc1 -fsyntax-only step.c");
  write("shop.cppm", "module;\n#include <cecap.h>\nexport module shop;\n");
  EXPECT_THAT(
      ok("callcap-clang-scan-deps -format=p1689 -- callcap-c++ -std=c++20 -c shop.cppm -o shop.o"),
      HasSubstr(R"("logical-name": "shop")"));
}

TEST_F(Toolchains, ALibraryKeepsALongName) {
  write("nap.c", "#include <unistd.h>\nvoid nap(void) { usleep(50000); }");
  ok("$CLANG -shared -fPIC nap.c -o libwith_a_rather_long_name.so");
  build_c("void nap(void); int main(void) { nap(); return 0; }",
          "-O2 $PWD/libwith_a_rather_long_name.so");
  record();
  EXPECT_THAT(report(), HasSubstr("nap [libwith_a_rather_long_name]"));
}

TEST_F(Toolchains, DoctorNamesTheNewestGlibcThatTheRuntimeNeeds) {
  const Lines versions = split(
      ok("objdump -T '" CALLCAP_BUILD_DIR
         "'/lib/callcap/*/libcallcap.so.1 | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V"));
  EXPECT_THAT(run("callcap doctor").out, HasSubstr("(" + versions.back() + " or later"));
}

TEST_F(Toolchains, ObjectsAreReproducibleAndKeepTheirNotes) {
  for (const char* flags : {"", "-g", "--callcap-lines"}) {
    ok(fmt::format(
        "set -e; for d in one other; do mkdir -p $d; cp step.c $d; (cd $d; callcap-cc -O2 {} "
        "-ffile-prefix-map=$PWD=. -c $PWD/step.c); done; cmp one/step.o other/step.o",
        flags));
  }
  EXPECT_THAT(ok("callcap-cc -O2 -fcf-protection=full -nostartfiles -Wl,-e,main main.c step.c && "
                 "readelf -n a.out"),
              HasSubstr("IBT, SHSTK"));
}

TEST_F(Toolchains, AProfileOfThePlainBuildStillMatches) {
  write("both.c", R"(#include "step.c"
    static void repeat(int times) { while (times-- > 0) step(); }
    int main(int count, char** words) { repeat(6 + count); })");
  expect_counted(
      "$CLANG -O2 -fprofile-generate both.c -o train && LLVM_PROFILE_FILE=raw ./train && "
      "llvm-profdata merge raw -o profile && "
      "callcap-cc -O2 -Werror -fprofile-use=profile both.c -o app");
}

TEST_F(Toolchains, SanitizersStayQuiet) {
  expect_counted("callcap-cc -O1 -fsanitize=dataflow --callcap-params main.c step.c -o app");
  expect_counted(
      "callcap-cc -O1 -fsanitize=address -shared-libasan -Wl,-rpath,$($CLANG "
      "-print-resource-dir)/lib/linux main.c step.c -o app",
      "--prof permethodalloc");
  build_program("everything.cpp", "-O1 -fsanitize=memory --callcap-params");
  ok("rm -r rec && PERF_OUTPUT=1 PerfOutput=CSV callcap record -o rec --prof calltrace -- ./app");
  EXPECT_THAT(report("--view measures"), Not(HasSubstr("no measures")));
}

TEST_F(Toolchains, AnAllocatorWithAnInterfaceOfItsOwnIsCountedAndWarnedOf) {
  build_c(
      "void* volatile kept; KEEP void grow(void) { kept = reallocarray(0, 8, 8); } int main(void) "
      "{ grow(); }",
      "-O1 -l:libjemalloc.so.2");
  record("--prof permethodalloc,gc");
  EXPECT_EQ(folded("bytes")["main;grow"], 64);
  EXPECT_THAT(warnings(), Contains(HasSubstr("allocator")));
}

TEST_F(Toolchains, CcacheFollowsAFileOfExclusionsOfAnySize) {
  const std::string build =
      "touch -d '1 min ago' *.c list; CCACHE_DIR=$PWD/cache ccache callcap-cc -O2 "
      "--callcap-exclude-from=list -c step.c && callcap-cc main.c step.o -o app";
  write("list", "step\n");
  ok(build);
  record();
  EXPECT_EQ(calls(), (Counts{{"main", 1}}));
  ok("seq -f 'a_function_with_a_long_name_%g' 20000 > list");
  expect_counted(build);
}

TEST_F(Toolchains, CMakeMixesCompilersAndLanguages) {
  write("main.f90",
        "program main\ninterface\nsubroutine step() bind(c)\nend subroutine\nend interface\ndo i = "
        "1, 7\ncall step()\nend do\nend program\n");
  const std::string project =
      "cmake_minimum_required(VERSION 3.21)\nproject(user C Fortran)\nadd_executable(app main.f90 "
      "step.c)\n";
  write("CMakeLists.txt", project);
  expect_counted(cmake("-DCMAKE_C_COMPILER=callcap-cc"));
  write("CMakeLists.txt", project + "target_link_options(app PRIVATE -static)\n");
  expect_counted(cmake("-DCMAKE_C_COMPILER=callcap-cc"));
  write("CMakeLists.txt",
        project + "find_package(callcap REQUIRED)\ncallcap_instrument(app LINES)\n");
  expect_counted(cmake("-DCMAKE_C_COMPILER=$CLANG"));
  EXPECT_GT(folded("work")["step"], 0);
  expect_counted(
      "callcap-cc -O2 -c step.c && gfortran main.f90 step.o $(callcap flags --link) -o app");
}

TEST_F(Toolchains, CMakeTakesThePkgConfigFile) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
    project(user C)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(profiler REQUIRED IMPORTED_TARGET callcap)
    add_executable(app main.c step.c)
    target_link_libraries(app PkgConfig::profiler))");
  expect_counted(cmake("-DCMAKE_C_COMPILER=$CLANG"));
}

TEST_F(Toolchains, AsASubprojectItLeavesTheUsersTestsOn) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
    project(user C)
    include(FetchContent)
    FetchContent_Declare(callcap SOURCE_DIR $ENV{SOURCE})
    FetchContent_MakeAvailable(callcap)
    include(CTest)
    add_test(NAME own COMMAND true))");
  EXPECT_THAT(ok("cmake -B b -G Ninja -DCMAKE_C_COMPILER=$CLANG -DCMAKE_CXX_COMPILER=$CLANG++ "
                 "-DLLVM_DIR=$(llvm-config --cmakedir) >log && ctest --test-dir b -N"),
              AllOf(HasSubstr("#1: own"), HasSubstr("Total Tests: 1\n")));
}

TEST_F(Toolchains, APythonExtensionIsRecordedInTheSystemsPython) {
  ok(R"(callcap-cc -O2 -g -shared -fPIC $(/usr/bin/python3-config --includes) "$SOURCE/examples/primes.c" -o primes.so)");
  EXPECT_EQ(
      ok("callcap record -o rec -- /usr/bin/python3 -c 'import primes; print(primes.count(1000))'"),
      "168\n");
  EXPECT_EQ(calls()["count;is_prime"], 998);
}

TEST_F(Toolchains, DoctorRefusesAnOldKernel) {
  EXPECT_THAT(ok("callcap doctor"), AllOf(ContainsRegex("ok +glibc"), ContainsRegex("ok +kernel")));
  EXPECT_THAT(run("setarch --uname-2.6 callcap doctor").out,
              ContainsRegex("FAULT +kernel +2.6[^\n]*4.14"));
}

}  // namespace
}  // namespace callcap::test
