// What is particular to AArch64, under qemu-user. corpus_test.cpp runs whole programs there.
#include "tests/support/aarch64.h"

#include "tests/support/sandbox.h"
#include "tools/binaries/arch/aarch64.h"

namespace callcap::test {
namespace {

class AArch64 : public Sandbox {
 protected:
  static std::string flags(const std::string& more = "") {
    return fmt::format("{} -O2 {}", kForAArch64, more);
  }

  // Into a fresh ./rec. Returns its stdout.
  std::string emulate(
      const std::string& machine = "",
      const std::string& mode = "counts") const {  // NOLINT(modernize-use-nodiscard)
    return ok(fmt::format("rm -rf rec; CALLCAP_OUTPUT=rec CALLCAP_MODE={} {} {} ./app", mode,
                          kEmulator, machine));
  }

  // The emulator lists each instruction that it runs, with the function's name.
  [[nodiscard]] int instructions_of_hooks(const std::string& more, const char* mode) const {
    build_c(R"(UNHOOKED KEEP void plain(void) { OPAQUE(); }
      LEAF(hooked)
      UNHOOKED KEEP void marker(void) { OPAQUE(); }
      int main(void) {
        void (*volatile functions[])(void) = {plain, hooked, plain};
        REPEAT(40) hooked();
        REPEAT(3) { marker(); functions[repetition](); }
      })",
            flags(more));
    emulate("-singlestep -d exec,nochain -D steps", mode);
    const Lines at = split(ok("grep -n ' marker$' steps | cut -d: -f1"));
    return std::stoi(at.at(2)) - 2 * std::stoi(at.at(1)) + std::stoi(at.at(0));
  }

  // Lets the program find the processor's counter among the kernel's clocks.
  [[nodiscard]] std::string with_counter() const {
    write("root/sys/devices/system/clocksource/clocksource0/available_clocksource",
          "arch_sys_counter \n");
    ok("ln -s /usr/aarch64-linux-gnu/lib root");
    return "-L root";
  }
};

TEST_F(AArch64, ThunksKeepEveryRegister) {
  build_program("thunk_registers_aarch64.c", flags());
  for (const auto& [machine, kind] :
       {std::pair("", "SVE\n"),
        {"-cpu max,pauth-impdef=on,sve-default-vector-length=256", "SVE\n"},
        {"-cpu cortex-a53", "NEON\n"}}) {
    EXPECT_EQ(emulate(machine, "exact"), kind);
    EXPECT_EQ(calls()["by_hand"], 6) << machine;
  }
}

TEST_F(AArch64, AHotCallTakesFewInstructions) {
  using ::testing::Gt;
  using ::testing::Le;
  EXPECT_THAT(instructions_of_hooks("", "counts"), AllOf(Gt(10), Le(24)));
  EXPECT_THAT(instructions_of_hooks("-fPIC", "counts"), AllOf(Gt(10), Le(25)));
}

// One instruction at a time, the emulator lets a signal come between any two.
TEST_F(AArch64, ASignalSplitsNoIncrement) {
  build_c(R"(#include <sys/time.h>
    static volatile long from_handler;
    KEEP void leaf(void) { OPAQUE(); }
    UNHOOKED static void handler(int number) { leaf(); ++from_handler; }
    int main(void) {
      signal(SIGALRM, handler);
      setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
      long calls = 0;
      for (; from_handler < 1000; ++calls) leaf();
      signal(SIGALRM, SIG_IGN);
      printf("%ld\n", calls + from_handler);
    })",
          flags("--callcap-lines"));
  const int64_t made = std::stoll(emulate("-singlestep"));
  EXPECT_EQ(by_function(calls())["leaf"], made);
  EXPECT_EQ(table("--view source --focus leaf").at(0)["count"], std::to_string(made));
}

// The emulator only says that its pages are so large, and would accept any address.
TEST_F(AArch64, EveryAddressThatTheKernelGetsStartsAPage) {
  for (const char* form : {"", "--callcap-standby"}) {
    build_cxx(R"(#include <callcap/scope.h>
      template <int Depth> KEEP void branch(int way) {
        if constexpr (Depth > 0) { REPEAT(2) way % 2 ? branch<Depth - 1>(way / 2) : branch<Depth - 1>(way); }
        OPAQUE();
      }
      void* in_thread(void*) { CALLCAP_SCOPE("scope"); branch<9>(5); return nullptr; }
      int main() {
        StartCAPAll();
        REPEAT(40) run_thread(in_thread, nullptr);
        const pid_t child = fork();
        if (child == 0) { branch<3>(1); _exit(0); }
        expect_clean_exit(child);
        printf("%ld\n", sysconf(_SC_PAGESIZE));
      })",
              flags(form));
    for (const uint64_t page : {16384, 65536}) {
      ASSERT_EQ(std::stoul(emulate(fmt::format("-p {} -strace -D log", page))), page);
      EXPECT_EQ(by_function(calls())["branch<0>"], 40 * 512 + 8);
      const Lines addresses = split(ok(
          R"(grep -aoP ' (munmap|mremap|madvise|munlock)\(\K\w+|\w+(?=,\d+,[^,]*,[^,]*FIXED)' log)"));
      EXPECT_GT(addresses.size(), 10);
      for (const std::string& address : addresses)
        EXPECT_EQ(std::stoull(address, nullptr, 0) % page, 0) << form << ' ' << address;
    }
  }
}

TEST_F(AArch64, TheCounterGivesTimesThatAnyMachineReads) {
  build_c(
      "KEEP void naps() { usleep(50000); OPAQUE(); } LEAF(leaf) int main() { naps(); REPEAT(200) "
      "leaf(); }",
      flags());
  emulate(with_counter() + " -strace -D log", "exact");
  EXPECT_LT(std::stoi(ok("grep -c clock_gettime log")), 100);
  EXPECT_GT(folded("time")["main;naps"], 49'000'000);
  EXPECT_EQ(calls()["main;leaf"], 200);
}

TEST_F(AArch64, TheRuntimeKeepsAProgramsBranchProtection) {
  const std::string notes =
      ok(fmt::format("readelf -n '{}'/lib/callcap/aarch64/*{{callcap.a,start.a,.o}} | grep -E "
                     "'^File|feature' | cut -c1-60",
                     CALLCAP_BUILD_DIR));
  const Lines lines = split(notes);
  ASSERT_GT(lines.size(), 100);
  for (size_t index = 0; index < lines.size(); index += 2)
    ASSERT_THAT(lines.at(index + 1), HasSubstr("BTI, PAC")) << lines[index];
}

// Debian's start files are not marked, so nothing that is linked with them has BTI enforced.
TEST_F(AArch64, EveryJumpThroughARegisterLandsOnAPad) {
  write("start.c", R"(int main(void);
    void __libc_start_main(int (*)(void), long, char**, void*, void*, void*, void*);
    void* __dso_handle;
    __attribute__((no_instrument_function, used)) static void begin(long* stack) {
      __libc_start_main(main, *stack, (char**)stack + 1, 0, 0, 0, stack);
    }
    __asm__(".text; .globl _start; _start: bti c; mov x30, 0; mov x0, sp; b begin");)");
  write("lib.c", R"(__attribute__((noinline)) static void inner(void) { __asm__ volatile(""); }
    void from_lib(void) { inner(); inner(); })");
  for (const std::string form : {"", "--callcap-standby"}) {
    const std::string guarded = flags(form + " -mbranch-protection=standard -nostartfiles");
    ok("callcap cc -shared -fPIC lib.c -o lib.so " + guarded);
    build_c("void from_lib(void); int main(void) { StartCAP(); REPEAT(50) from_lib(); }",
            guarded + " start.c ./lib.so");
    EXPECT_EQ(ok("readelf -n app lib.so | grep -c 'feature: BTI'"), "2\n");
    emulate();
    EXPECT_EQ(calls()["main;from_lib;inner"], 100) << form;
  }
}

TEST_F(AArch64, AChildWithoutAddressesGivesUpAtAnySizeOfPage) {
  build_c(R"(#include <sys/mman.h>
    LEAF(leaf)
    int main(void) {
      const pid_t child = fork();
      if (child == 0) {
        for (size_t size = 1 << 28; size >= 4096; size /= 2)
          while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) OPAQUE();
        leaf();
        _exit(0);
      }
      expect_clean_exit(child);
    })",
          flags("-static"));
  emulate("-R 0x40000000 -p 65536");
  EXPECT_EQ(calls(), (Counts{{"main", 1}}));
}

TEST_F(AArch64, CMakeAndPlainClangBuildForItToo) {
  write("app.c",
        "__attribute__((noinline)) void leaf(void) { __asm__ volatile(\"\"); } int main(void) { "
        "leaf(); }");
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
    project(user C)
    find_package(callcap REQUIRED)
    add_executable(app app.c)
    callcap_instrument(app))");
  for (const char* build :
       {"CC=$CLANG CFLAGS={0} cmake -B b -DCMAKE_PREFIX_PATH='{1}' && cmake --build b && cp b/app "
        ".",
        "$CLANG -static app.c -o app $(callcap flags --compile --link -static {0})"}) {
    ok(fmt::format(fmt::runtime(build), kForAArch64, CALLCAP_BUILD_DIR));
    emulate();
    EXPECT_EQ(calls()["main;leaf"], 1) << build;
  }
}

// On such a machine the sampler needs these.
TEST_F(AArch64, HooksGatesAndCallsAreFoundInItsCode) {
  namespace arch = binaries::aarch64;
  build_c("KEEP void greets() { puts(\"hello\"); OPAQUE(); } int main() { greets(); }",
          flags("--callcap-standby -no-pie -Wl,-Ttext-segment=0"));
  const std::string file = read("app");
  const auto code_at = [&](uint64_t address, size_t size) {
    return binaries::MachineCode(reinterpret_cast<const uint8_t*>(file.data()) + address, size);
  };
  const auto number = [&](const std::string& command) {
    return std::stoull(ok(command), nullptr, 16);
  };
  const uint64_t plain = number("llvm-nm app | grep ' greets$'");
  const uint64_t hooked = number("llvm-nm app | grep ' greets.hooked$'");
  EXPECT_EQ(arch::find_gate(code_at(plain, 64), true).value_or(binaries::Gate{}).distance,
            hooked - plain);
  EXPECT_FALSE(arch::find_gate(code_at(hooked, 64), true));
  EXPECT_EQ(arch::find_entry_hooks(code_at(hooked, 128), true).size(), 1);

  const auto call_at = [&](const char* instruction) {
    const uint64_t next =
        4 +
        number(fmt::format("llvm-objdump -d --disassemble-symbols=greets.hooked app | grep '{}'",
                           instruction));
    return arch::call_before(code_at(next - arch::kLongestCall, arch::kLongestCall), next, true)
        .value_or(binaries::Call{});
  };
  const uint64_t stub = call_at("<puts@plt>").target.value_or(0);
  EXPECT_EQ(arch::slot_of_stub(code_at(stub, arch::kSizeOfStub), stub, 0, true),
            number("readelf -rW app | grep ' puts@'"));
  EXPECT_THAT(ok("readelf -rW app | grep __callcap_[er]"),
              HasSubstr(fmt::format("{:016x}", call_at("blr").slot.value_or(0))));
}

TEST_F(AArch64, TheRuntimeHasADebOfItsOwnAndNoneNeedsAForeignLibc) {
  write("app.c", "int main(void) { return 0; }\n");
  ok("cpack --config '" CALLCAP_BUILD_DIR "/CPackConfig.cmake' -G DEB");
  EXPECT_THAT(ok("dpkg-deb --field callcap_*.deb Depends"),
              AllOf(HasSubstr("libc6 "), Not(HasSubstr("arm64"))));
  EXPECT_THAT(ok("dpkg-deb --field callcap-cross_*.deb Depends"), ContainsRegex("^callcap [^,]*$"));
  EXPECT_THAT(
      ok("dpkg-deb --field callcap-cross_*.deb Description Recommends Suggests"),
      AllOf(HasSubstr("AArch64"), HasSubstr("binutils-aarch64"), Not(HasSubstr("multilib"))));
  EXPECT_THAT(ok("dpkg-deb --field callcap_*.deb Suggests"), HasSubstr("callcap-cross"));
  ok("for deb in *.deb; do dpkg-deb --extract $deb root; done");
  ok("root/usr/bin/callcap-cc app.c -o app " + flags());
  emulate();
  EXPECT_EQ(calls(), (Counts{{"main", 1}}));
}

}  // namespace
}  // namespace callcap::test
