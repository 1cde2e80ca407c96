#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Layers = Sandbox;

TEST_F(Layers, AnIncludeAgainstTheArrowsFails) {
  const std::string check = R"("$SOURCE/scripts/check-layers" .)";
  ok(R"(cp -r "$SOURCE"/{.layers,common,plugin,runtime,tools} .)");
  ok(check);
  write("runtime/core/new.h", "#include \"runtime/api/mode.h\"\n");
  write("tools/views/new.inc", "  #include \"common/recording/format/files.h\"\n");
  const Result result = run(check);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(split(result.out), ElementsAre(HasSubstr("runtime/core may not include"),
                                             HasSubstr("tools/views may not include")));
}

TEST_F(Layers, CodeForOneProcessorBelongsInItsDirectories) {
  ok(R"(cp -r "$SOURCE"/{.layers,common,plugin,runtime,tools} .)");
  write("runtime/core/new.h", R"(// On x86 this is fine.
    #ifdef __aarch64__
    asm volatile("isb");
    __builtin_ia32_rdtsc();)");
  write("plugin/hooks/new.h", R"x(create_assembly(builder, {"mov $1, ($0)"});)x");
  const Result result = run(R"("$SOURCE/scripts/check-layers" .)");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(split(result.out).size(), 5) << result.out;
}

}  // namespace
}  // namespace callcap::test
