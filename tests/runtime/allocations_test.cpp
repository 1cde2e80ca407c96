// The collectors that are about the heap.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

constexpr const char* kEveryWay = R"(
  #include <callcap/heap.h>
  #include <malloc.h>
  #include <new>
  namespace lex { struct Token { int kind[3]; }; }
  struct alignas(64) Wide { char bytes[64]; };
  template <class T> UNHOOKED T* use(T* block) { asm volatile("" : "+r"(block) : : "memory"); return block; }
  static volatile size_t too_much = -4096;
  static void* shared;
  KEEP void c_family() {
    void* block = use(realloc(use(malloc(10)), 100));
    CHECK(use(realloc(block, too_much)) == nullptr && use(malloc(too_much)) == nullptr);
    free(block);
    free(use(calloc(10, 100)));
    free(use(aligned_alloc(64, 64)));
    CHECK(posix_memalign(&block, 64, 3) == 0);
    free(block);
    free(use(memalign(64, 20000)));
  }
  KEEP void cxx_family() {
    delete use(new lex::Token);
    delete[] use(new lex::Token[10]);
    delete use(new (std::nothrow) Wide);
    operator delete(use(operator new(0)));
  }
  KEEP void through_libc() { shared = use(strdup(use("four"))); }
  KEEP void leaks() { use(malloc(777)); }
  KEEP void* elsewhere(void*) { free(shared); return nullptr; }
  int main() {
    StartCAP();
    c_family(); cxx_family(); through_libc();
    MarkCAP(1);
    callcap_heap_dump("midway");
    leaks();
    StopCAP();
    use(malloc(5));
    run_thread(elsewhere, nullptr);
  })";

ON_BOTH_TARGETS(Allocations);

TEST_P(Allocations, EachIsCountedOnceOnItsPath) {
  build_cxx(kEveryWay, GetParam() + std::string(" -g"));
  for (const char* options : {"permethodalloc", "perclassalloc,gc,heapdump"}) {
    record(fmt::format("--prof {}", options));
    EXPECT_EQ(folded("allocs"), (Counts{{"main;c_family", 6},
                                        {"main;cxx_family", 4},
                                        {"main;through_libc", 1},
                                        {"main;leaks", 1}}));
    EXPECT_EQ(folded("bytes"), (Counts{{"main;c_family", 21177},
                                       {"main;cxx_family", 196},
                                       {"main;through_libc", 5},
                                       {"main;leaks", 777}}));
  }
  EXPECT_EQ(folded("live"), (Counts{{"main;leaks", 777}}));
  EXPECT_THAT(
      table("--view types"),
      Contains(Record{{"allocs", "2"}, {"bytes", "132"}, {"live", "0"}, {"type", "lex::Token"}}));
  EXPECT_THAT(report("--view types"), AllOf(HasSubstr("[up to 1,024 bytes]"), HasSubstr("-g")));
  EXPECT_THAT(
      table("--view heap"),
      ElementsAre(
          Record{
              {"dump", "midway"}, {"live", "5"}, {"blocks", "1"}, {"path", "main;through_libc()"}},
          Record{
              {"dump", "at the end"}, {"live", "777"}, {"blocks", "1"}, {"path", "main;leaks()"}}));
  Record amounts;
  for (Record& row : table("--view allocator")) amounts[row["what"]] = row["amount"];
  EXPECT_THAT(amounts, IsSupersetOf(Record{{"allocated", "22155"},
                                           {"freed", "21378"},
                                           {"peak live", "20000"},
                                           {"live at mark 1", "5"}}));
  EXPECT_EQ(run("callcap diff rec rec --fail-on 'allocs > 0 in leaks;*'").status, 1);
  const std::string gate =
      "callcap diff rec rec --fail-on 'live > 0 in c_family;*' --fail-on 'bytes > 1MiB'";
  EXPECT_EQ(run(gate + " --thread main").status, 0);
  EXPECT_EQ(run(gate).status, 2) << "the other thread ran unrecorded";
}

TEST_P(Allocations, OfAPluginThatPrefersItsOwnLibraries) {
  write("plugin.cpp", R"(#include <malloc.h>
    #include <stdlib.h>
    void* volatile block;
    __attribute__((constructor)) static void start() { block = malloc(7); }
    void (*volatile release)(void*) = free;
    extern "C" void* answer(void* question) {
      release(question);
      free(block = calloc(2, 5)); free(block = memalign(64, 10)); free(block = aligned_alloc(16, 16));
      void* aligned; if (posix_memalign(&aligned, 32, 4) == 0) free(block = aligned);
      delete[] static_cast<char*>(block = new char[20]);
      return realloc(block = malloc(1), 39);
    })");
  ok(fmt::format("callcap c++ {} -shared -fPIC plugin.cpp -o plugin.so", GetParam()));
  build_c(R"(#include <dlfcn.h>
    KEEP void* question(void) { return malloc(1000); }
    int main(int count, char** words) {
      void* plugin = dlopen("./plugin.so", RTLD_DEEPBIND | (count > 1 ? RTLD_LAZY : RTLD_NOW));
      void* (*answer)(void*) = dlsym(plugin, "answer");
      REPEAT(100) free(answer(question()));
    })",
          GetParam());
  for (const char* binding : {"", "lazily"}) {
    record("--prof permethodalloc,heapdump", binding);
    EXPECT_THAT(by_function(folded("bytes")),
                IsSupersetOf(Counts{{"start", 7}, {"answer", 10'000}, {"question", 100'000}}));
    EXPECT_EQ(folded("allocs")["main;answer"], 700);
    EXPECT_EQ(folded("live")["main;question"] + folded("live")["main;answer"], 0);
  }
}

using OtherAllocators = Sandbox;

TEST_F(OtherAllocators, JemallocIsCountedLikeAnyOther) {
  build_cxx(
      "KEEP void f() { int* volatile p = new int[3]; delete[] p; void* volatile q = malloc(4); } "
      "int main() { f(); }",
      "-O2 -l:libjemalloc.so.2");
  record("--prof heapdump");
  EXPECT_EQ(folded("bytes"), (Counts{{"main;f", 16}}));
  EXPECT_EQ(folded("live"), (Counts{{"main;f", 4}}));
}

TEST_F(OtherAllocators, OneThatPassesCallsOnToLibcCountsOnce) {
  write("shim.c", R"(#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stddef.h>
    void* malloc(size_t size) { return ((void* (*)(size_t))dlsym(RTLD_NEXT, "malloc"))(size); })");
  ok("$CLANG -shared -fPIC shim.c -o libshim.so");
  build_c("int main(void) { void* volatile block = malloc(4); }", "-O2 ./libshim.so");
  record("--prof permethodalloc");
  EXPECT_EQ(folded("allocs"), (Counts{{"main", 1}}));
}

TEST_F(OtherAllocators, APluginThatPrefersLibcKeepsItsAllocator) {
  write("plugin.c", R"(#include <malloc.h>
    int grows(void) { size_t before = mallinfo2().uordblks; void* volatile block = malloc(5000); return mallinfo2().uordblks > before; })");
  ok("callcap cc -shared -fPIC plugin.c -o plugin.so");
  build_c(R"(#include <dlfcn.h>
    int main(void) { CHECK(((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "grows"))()); })",
          "-O2 -l:libjemalloc.so.2");
  record("--prof permethodalloc");
  EXPECT_EQ(folded("bytes")["main;grows"], 5000);
}

TEST_F(OtherAllocators, WhatCannotBeSeenIsNotShownAsZero) {
  ok(R"(callcap cc -O2 "$SOURCE/tests/scenarios/corpus/own_malloc.c" -o app)");
  record("--prof permethodalloc");
  EXPECT_THAT(warnings(), Contains("own-allocator"));
  EXPECT_THAT(json(".metrics[].name"), Not(Contains("allocs")));
  build_c("int main(void) {}", "-static");
  record("--prof permethodalloc");
  EXPECT_THAT(refusal("callcap export rec --format folded --metric allocs"),
              HasSubstr("could not be seen"));
}

// Valgrind also sees the C++ library's emergency pool, which is allocated before the runtime
// starts.
TEST_F(OtherAllocators, TotalsAgreeWithValgrind) {
  ok(R"(callcap c++ -O1 "$SOURCE/bench/workloads/json.cpp" -o app)");
  record("--prof gc");
  Record ours = table("--view allocator").at(0);
  const std::string theirs = ok(
      R"(strip -g app; CALLCAP_MODE=never valgrind --undef-value-errors=no ./app 2>&1 | tr -d , | grep 'total heap usage')");
  EXPECT_THAT(theirs,
              ContainsRegex(fmt::format(" {} allocs .* {} bytes", std::stoll(ours["blocks"]) + 1,
                                        std::stoll(ours["amount"]) + 72704)));
}

}  // namespace
}  // namespace callcap::test
