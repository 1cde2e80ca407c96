find_package(CLI11 2.1 REQUIRED)
find_package(cereal 1.3 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_path(DW_INCLUDE_DIR elfutils/libdw.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
set(CURSES_NEED_NCURSES TRUE)
set(CURSES_NEED_WIDE TRUE)
find_package(Curses REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp ../common/support/*.cpp ../common/symbols/*.cpp ../common/recording/store/*.cpp)
add_library(callcap_tools STATIC ${sources} $<TARGET_OBJECTS:callcap_common_${CALLCAP_OWN_ARCHITECTURE}>)
callcap_compile_by_directory(callcap_tools <algorithm> <cmath> <filesystem> <fstream> <functional> <map> <ranges> <set>
  <unordered_map> <variant> <fmt/format.h>)
# These spend no time worth saving, and compile a third more quickly so.
foreach(directory browse commands compare launch toolchain views window)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/callcap_tools.dir/Unity/unity_tools_${directory}_cxx.cxx
    PROPERTIES COMPILE_OPTIONS -O1)
endforeach()
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(callcap_tools
  PUBLIC fmt::fmt
  # By file, because the target would bring along libraries that only its other members need.
  PRIVATE callcap_llvm_headers $<TARGET_FILE:LLVMSupport> LLVMDemangle cereal::cereal ZLIB::ZLIB
          ${ZSTD_LIBRARY} ${DW_LIBRARY} ${ELF_LIBRARY} Threads::Threads ${CURSES_LIBRARIES})
target_include_directories(callcap_tools SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${DW_INCLUDE_DIR})
target_compile_definitions(callcap_tools PUBLIC
  CALLCAP_VERSION="${PROJECT_VERSION}" CALLCAP_LLVM_VERSION="${LLVM_PACKAGE_VERSION}"
  CALLCAP_LIBDIR="${CALLCAP_LIBDIR}"
  CALLCAP_CLANG="${CALLCAP_CLANG}" CALLCAP_CLANGXX="${CALLCAP_CLANGXX}")

# The page of `callcap html` is one file, with its style and scripts inside.
set(page_files format.js data.js model.js state.js dom.js flame.js tables.js lists.js source.js timeline.js
  details.js app.js)
list(TRANSFORM page_files PREPEND page/web/)
set(PAGE_SCRIPT "")
foreach(file IN LISTS page_files)
  file(READ ${file} text)
  string(APPEND PAGE_SCRIPT "${text}")
endforeach()
file(READ page/web/style.css PAGE_STYLE)
configure_file(page/web/index.html page.html @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files} page/web/style.css)
set_source_files_properties(page/page_writer.cpp PROPERTIES
  COMPILE_DEFINITIONS CALLCAP_PAGE="${CMAKE_CURRENT_BINARY_DIR}/page.html"
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/page.html)

add_executable(callcap main.cpp command_line.cpp)
target_link_libraries(callcap PRIVATE callcap_tools CLI11::CLI11)
set_target_properties(callcap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS callcap RUNTIME DESTINATION bin)
# A compiler cache in front of callcap-cc looks at this file's date, and not at the plugin's.
set_target_properties(callcap PROPERTIES LINK_DEPENDS $<TARGET_FILE:callcap_pass>)
add_dependencies(callcap callcap_pass)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# CMake looks for LLVM's tools under the compiler's prefix.
foreach(alias callcap-cc callcap-c++ callcap-fc callcap-rustc callcap-clang-scan-deps callcap-llvm-ar callcap-llvm-ranlib)
  file(CREATE_LINK callcap ${PROJECT_BINARY_DIR}/bin/${alias} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bin/${alias} DESTINATION bin)
endforeach()
