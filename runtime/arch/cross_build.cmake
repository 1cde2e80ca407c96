# On x86-64, also builds the runtime for AArch64 if its headers and its linker are installed. That
# takes another compiler, and so a build of its own, which writes into this one's tree.
if(CALLCAP_OWN_ARCHITECTURE STREQUAL aarch64)
  return()
endif()
option(CALLCAP_AARCH64 "Build the runtime for AArch64 too, if its cross libraries are installed" ON)
if(NOT CALLCAP_AARCH64)
  return()
endif()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cross_probe.cpp "#include <cstdint>\nint main() {}\n")
execute_process(COMMAND ${CALLCAP_CLANGXX} --target=aarch64-linux-gnu cross_probe.cpp -o cross_probe
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE has_failed OUTPUT_QUIET ERROR_QUIET)
if(has_failed)
  message(STATUS "No runtime for AArch64, since Clang cannot link for it here")
  return()
endif()

include(ExternalProject)
set(settings SYSTEM_NAME=Linux SYSTEM_PROCESSOR=aarch64 CXX_COMPILER=${CALLCAP_CLANGXX})
foreach(language C ASM)
  list(APPEND settings ${language}_COMPILER=${CALLCAP_CLANG})
endforeach()
foreach(language C CXX ASM)
  list(APPEND settings ${language}_COMPILER_TARGET=aarch64-linux-gnu ${language}_FLAGS=)
endforeach()
list(APPEND settings EXE_LINKER_FLAGS= SHARED_LINKER_FLAGS= MODULE_LINKER_FLAGS=)
list(TRANSFORM settings PREPEND -DCMAKE_)
foreach(name CALLCAP_TREE CALLCAP_CLANG CALLCAP_WERROR SDT_INCLUDE_DIR)
  list(APPEND settings -D${name}=${${name}})
endforeach()
ExternalProject_Add(callcap_runtime_aarch64
  SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/aarch64
  CMAKE_ARGS --log-level=WARNING -DCALLCAP_CROSS_RUNTIME=aarch64 ${settings}
  BUILD_ALWAYS ON INSTALL_COMMAND "" DEPENDS callcap_plugin)
install(DIRECTORY ${CALLCAP_TREE}/${CALLCAP_LIBDIR}/aarch64 DESTINATION ${CALLCAP_LIBDIR} COMPONENT cross)
