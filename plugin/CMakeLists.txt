add_library(callcap_plugin MODULE
  descriptor.cpp hook.cpp hook_code.cpp names.cpp plugin.cpp select.cpp unwinding.cpp)
# LLVM's symbols come from the Clang that loads the plugin.
target_link_libraries(callcap_plugin PRIVATE callcap_format callcap_llvm_headers)
target_include_directories(callcap_plugin PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(callcap_plugin PRIVATE CALLCAP_VERSION="${PROJECT_VERSION}")
target_compile_options(callcap_plugin PRIVATE -fno-rtti -fno-exceptions)
set_target_properties(callcap_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME callcap-plugin
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CALLCAP_LIBDIR})
install(TARGETS callcap_plugin LIBRARY DESTINATION ${CALLCAP_LIBDIR})
