find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)

# Each directory depends only on those before it: support, model, reader, then the rest.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(callcap_tools STATIC ${sources} $<TARGET_OBJECTS:callcap_common_x86_64>)
target_include_directories(callcap_tools PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(callcap_tools
  PUBLIC callcap_format fmt::fmt
  # By file, because the target would bring along libraries that only its other members need.
  PRIVATE callcap_llvm_headers $<TARGET_FILE:LLVMSupport> LLVMDemangle ZLIB::ZLIB)
target_compile_definitions(callcap_tools PUBLIC
  CALLCAP_VERSION="${PROJECT_VERSION}" CALLCAP_LLVM_VERSION="${LLVM_PACKAGE_VERSION}"
  CALLCAP_LIBDIR="${CALLCAP_LIBDIR}"
  CALLCAP_CLANG="${CALLCAP_CLANG}" CALLCAP_CLANGXX="${CALLCAP_CLANGXX}")

add_executable(callcap main.cpp command_line.cpp)
target_link_libraries(callcap PRIVATE callcap_tools CLI11::CLI11)
set_target_properties(callcap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS callcap RUNTIME DESTINATION bin)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(alias callcap-cc callcap-c++)
  file(CREATE_LINK callcap ${PROJECT_BINARY_DIR}/bin/${alias} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bin/${alias} DESTINATION bin)
endforeach()
