# Finds LLVM, and the Clang of the same version: a pass plugin loads into no other.
# Sets CALLCAP_CLANG and CALLCAP_CLANGXX, and defines the target callcap_llvm_headers.

if(NOT LLVM_DIR)
  # A project that includes callcap needs the plugin for its own compiler.
  if(NOT PROJECT_IS_TOP_LEVEL AND CMAKE_C_COMPILER_ID STREQUAL Clang)
    set(CALLCAP_CLANG_ON_PATH ${CMAKE_C_COMPILER})
  endif()
  find_program(CALLCAP_CLANG_ON_PATH clang)
  if(NOT CALLCAP_CLANG_ON_PATH)
    message(FATAL_ERROR "No clang on PATH. Install one, or pass "
                        "-DLLVM_DIR=$(llvm-config-19 --cmakedir).")
  endif()
  file(REAL_PATH ${CALLCAP_CLANG_ON_PATH} clang_path)
  cmake_path(GET clang_path PARENT_PATH clang_directory)
  cmake_path(GET clang_directory PARENT_PATH llvm_prefix)
  find_package(LLVM CONFIG QUIET PATHS ${llvm_prefix} NO_DEFAULT_PATH)
  if(NOT LLVM_FOUND)
    message(FATAL_ERROR "${clang_path} has no LLVM development files beside it. Install its "
                        "llvm-N-dev package, or pass -DLLVM_DIR=$(llvm-config-19 --cmakedir).")
  endif()
else()
  find_package(LLVM CONFIG REQUIRED)
endif()

set(CALLCAP_CLANG ${LLVM_TOOLS_BINARY_DIR}/clang)
set(CALLCAP_CLANGXX ${LLVM_TOOLS_BINARY_DIR}/clang++)
if(NOT EXISTS ${CALLCAP_CLANG})
  message(FATAL_ERROR "${CALLCAP_CLANG} is missing. Install clang-${LLVM_VERSION_MAJOR}.")
endif()
message(STATUS "Building for LLVM ${LLVM_PACKAGE_VERSION} and ${CALLCAP_CLANG}")

add_library(callcap_llvm_headers INTERFACE)
target_include_directories(callcap_llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
