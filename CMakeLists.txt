cmake_minimum_required(VERSION 3.21)
project(callcap VERSION 0.1.0 DESCRIPTION "A call profiler for C and C++" LANGUAGES C CXX ASM)

if(PROJECT_IS_TOP_LEVEL) # Otherwise the option is the including project's.
  option(BUILD_TESTING "Build the tests" ON)
endif()
option(CALLCAP_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE OR NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-fsigned-char -Wall -Wextra $<$<BOOL:${CALLCAP_WERROR}>:-Werror> $<$<CONFIG:Release>:-O2>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC bug 105329: a false alarm inside std::string.
endif()

# The build tree has the layout of an install, and the tool finds the rest relative to itself.
set(CALLCAP_LIBDIR lib/callcap)

# Every include is from the top, so that it names its layer. See .layers.
include_directories(${PROJECT_SOURCE_DIR})

include(runtime/arch/architectures.cmake)
if(CALLCAP_CROSS_RUNTIME) # See runtime/arch/cross_build.cmake.
  add_subdirectory(runtime)
  return()
endif()

set(CALLCAP_TREE ${PROJECT_BINARY_DIR})
include(cmake/ClangAndLLVM.cmake)
include(cmake/CompileByDirectory.cmake)

add_subdirectory(plugin)
add_subdirectory(runtime)
add_subdirectory(tools)

include(cmake/Packaging.cmake)

if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(tests)
endif()
