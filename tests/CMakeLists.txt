cmake_minimum_required(VERSION 3.22)

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(callcap_tests ${sources})
callcap_compile_by_directory(callcap_tests <filesystem> <regex> <fmt/format.h> <gmock/gmock.h>)
target_link_libraries(callcap_tests PRIVATE callcap_tools GTest::gmock_main rapidcheck)
target_compile_definitions(callcap_tests PRIVATE
  CALLCAP_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CALLCAP_BUILD_DIR="${PROJECT_BINARY_DIR}"
  CALLCAP_LLVM_BIN_DIR="${LLVM_TOOLS_BINARY_DIR}")
# The tests spend their time in other processes, so compiling them quickly is worth more.
target_compile_options(callcap_tests PRIVATE -O0)
add_dependencies(callcap_tests callcap callcap_plugin)
foreach(architecture IN LISTS CALLCAP_ARCHITECTURES)
  add_dependencies(callcap_tests callcap_heap_${architecture} callcap_shared_${architecture} callcap_start_${architecture})
endforeach()

# These need the sampler to see every hot path, and beside other tests it is often kept waiting.
set(alone Waits.TheServersTwoStalls*)
gtest_discover_tests(callcap_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -${alone}
  PROPERTIES TIMEOUT 300)
gtest_discover_tests(callcap_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER ${alone}
  PROPERTIES TIMEOUT 300 RUN_SERIAL ON)

# scripts/fuzz makes a build in which this is a program. In others it is only kept compiling.
if(CALLCAP_FUZZ)
  add_executable(reader_fuzzer fuzz/reader_fuzzer.cpp)
  target_link_options(reader_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(reader_fuzzer OBJECT fuzz/reader_fuzzer.cpp)
endif()
target_link_libraries(reader_fuzzer PRIVATE callcap_tools)
