// Fortran, and what Rust needs that does not take a callcap for its LLVM. scripts/check-rust does
// the rest.
#include "tests/support/sandbox.h"
#include "tools/model/names.h"

namespace callcap::test {
namespace {

class Fortran : public Sandbox {
 protected:
  Fortran() { ok(R"(cp "$SOURCE/tests/programs/shapes.F90" .)"); }
  void build(const std::string& flags) const {
    ok("callcap fc -Werror shapes.F90 -o app " + flags);
  }

  const Counts all_calls_{{"shapes", 1},
                          {"shapes;solve", 1},
                          {"shapes;solve;geometry::area", 1000},
                          {"shapes;solve;solve::show", 1}};
};

TEST_F(Fortran, NamesReadAsInTheSourceInEveryForm) {
  for (const char* flags :
       {"-O0", "-O2 -g", "-O2 --callcap-standby", "-O2 -static", "-g --callcap-lines"}) {
    build(flags);
    record();
    EXPECT_EQ(calls(), all_calls_) << flags;
  }
}

TEST_F(Fortran, TakesTheOptionsOfC) {
  write("excluded", "solve::*\n");
  build("-O2 --callcap-lines --callcap-exclude-from=excluded");
  record();
  EXPECT_THAT(by_function(calls()),
              AllOf(Contains(std::pair("geometry::area", 1000)), ::testing::SizeIs(3)));
  EXPECT_THAT(report("--view source --focus area"),
              ContainsRegex("area = area \\+[^\n]*\n *calls sinf [^\n]* 50,000 times"));
  EXPECT_THAT(refusal("callcap-fc --callcap-line shapes.F90"), HasSubstr("--callcap-lines"));
}

TEST_F(Fortran, ArgumentsShowWithDebugInformationToo) {
  write("app.f90",
        "subroutine three(a, b, c)\ninteger, value :: a, b, c\nprint *, a, b, c\nend\n"
        "interface\nsubroutine three(a, b, c)\ninteger, value :: a, b, c\nend\nend interface\ncall "
        "three(1, 2, 3)\nend\n");
  ok("callcap fc -g --callcap-params app.f90 -o app");
  record("--prof callparams");
  EXPECT_THAT(report("--view trace"), AllOf(HasSubstr("MAIN"), HasSubstr("three(1, 2, 3)")));
}

TEST_F(Fortran, ParallelRegionsStandUnderTheirProcedure) {
  build("-O2 -fopenmp");
  ok("OMP_NUM_THREADS=3 callcap record -o rec -- ./app");
  EXPECT_THAT(report("--view callers --focus area"),
              ContainsRegex(" 1,000 +`- solve.omp_par < solve < shapes\n"));
}

TEST_F(Fortran, RanksJoin) {
  ok(R"(OMPI_FC=callcap-fc mpif90 -O2 -DRANKS shapes.F90 -o app &&
    mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2 \
      callcap record -o rec -- ./app)");
  EXPECT_THAT(report(), HasSubstr("2 ranks"));
  EXPECT_EQ(calls("--process 1")["shapes;solve;geometry::area"], 2000);
}

TEST_F(Fortran, CMakeAndMakeNeedOnlyTheCompilersName) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.24)
    project(shapes Fortran)
    add_executable(app shapes.F90))");
  write("Makefile", "app: shapes.F90\n\t$(FC) $(FFLAGS) -c $<\n\t$(FC) $(FFLAGS) shapes.o -o $@\n");
  for (const char* command :
       {"cmake -B b -G Ninja && cmake --build b && cp b/app .", "rm app && make"}) {
    ok(fmt::format("export FC=callcap-fc FFLAGS='-O2 --callcap-lines' CALLCAP_MODE=never; {}",
                   command));
    record();
    EXPECT_EQ(calls(), all_calls_) << command;
    EXPECT_GT(folded("work")["shapes;solve;geometry::area"], 50'000);
  }
}

using Rust = Sandbox;

TEST_F(Rust, AnotherLlvmIsNamedWithTheRemedy) {
  write("bin/rustc",
        "#!/bin/sh\nprintf 'rustc\\nhost: any\\nrelease: 1.40.0\\nLLVM version: 9.0\\n'\n");
  EXPECT_THAT(refusal("chmod +x bin/rustc; PATH=$PWD/bin:$PATH callcap cargo build"),
              AllOf(HasSubstr("rustc 1.40.0 has LLVM 9"), HasSubstr("llvm-config-9")));
  EXPECT_THAT(refusal("RUSTC=no-such-rustc callcap cargo build"), HasSubstr("install Rust"));
  EXPECT_THAT(refusal("callcap cargo tree"), HasSubstr("plain `cargo`"));
  EXPECT_THAT(refusal("callcap-rustc rustc --target any --crate-type staticlib"),
              HasSubstr("cdylib"));
}

TEST_F(Rust, NamesAreShort) {
  for (const auto& [symbol, name] : std::map<std::string, std::string>{
           {"_RNvCs1a_3app5tally", "tally"},
           {"_RNvCs1a_3app5tally.llvm.123", "tally"},
           {"_RINvCs1a_3app5twicehEB2_", "twice"},
           {"_RNCNvCs1a_3app4main0", "main::{closure#0}"},
           {"_RNvMCs1a_3appNtCs1a_3app5Shape4area", "Shape::area"},
           {"_RNvXCs1a_3appNtCs1a_3app5ShapeNtNtCs2b_4core3fmt7Display3fmt", "Shape::fmt"},
           {"_RNvXCs1a_3appShNtNtCs2b_4core3fmt5Debug3fmt", "Debug::fmt"},
           {"_Rest", "_Rest"}})
    EXPECT_EQ(plainest_name({.symbol = symbol, .file = ""}), name);
}

}  // namespace
}  // namespace callcap::test
