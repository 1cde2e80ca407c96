file(GLOB sources CONFIGURE_DEPENDS */*.cpp ../common/symbols/*.cpp)
add_library(callcap_pass MODULE plugin.cpp ${sources} ${PROJECT_SOURCE_DIR}/common/base/glob.cpp)
callcap_compile_by_directory(callcap_pass <filesystem> <fstream> <llvm/IR/IRBuilder.h> <llvm/IR/PassManager.h>
  <llvm/Analysis/TargetTransformInfo.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/DebugInfo.h>)
add_library(callcap_plugin MODULE loader.cpp)
add_dependencies(callcap_plugin callcap_pass)

foreach(part pass plugin)
  # LLVM's symbols come from the Clang that loads the plugin.
  target_link_libraries(callcap_${part} PRIVATE callcap_llvm_headers)
  target_compile_definitions(callcap_${part} PRIVATE CALLCAP_VERSION="${PROJECT_VERSION}")
  target_compile_options(callcap_${part} PRIVATE -fno-rtti -fno-exceptions)
  set_target_properties(callcap_${part} PROPERTIES
    PREFIX "" OUTPUT_NAME callcap-${part}
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CALLCAP_LIBDIR})
  install(TARGETS callcap_${part} LIBRARY DESTINATION ${CALLCAP_LIBDIR})
endforeach()

# The name for pkg-config: Meson takes any flag that ends in .so for a library.
set(plain_name ${PROJECT_BINARY_DIR}/${CALLCAP_LIBDIR}/callcap-plugin)
add_custom_command(TARGET callcap_plugin POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:callcap_plugin> ${plain_name}
  VERBATIM)
install(FILES ${plain_name} DESTINATION ${CALLCAP_LIBDIR})

# GCC finds fault with a header of LLVM 14, in code that it has inlined into ours.
if(LLVM_VERSION_MAJOR LESS 15 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(callcap_pass PRIVATE -Wno-maybe-uninitialized)
endif()
