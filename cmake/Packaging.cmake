# What lets other builds find callcap, and the packages.

# Compiler caches see flags but not the plugin, so the flags carry a hash of its sources.
file(GLOB_RECURSE plugin_sources plugin/*.cpp plugin/*.h common/abi/*.h common/symbols/*.cpp common/base/glob.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${plugin_sources})
set(CALLCAP_PLUGIN_STAMP ${LLVM_PACKAGE_VERSION})
foreach(source IN LISTS plugin_sources)
  file(MD5 ${source} hash)
  string(MD5 CALLCAP_PLUGIN_STAMP ${CALLCAP_PLUGIN_STAMP}${hash})
endforeach()
set(CALLCAP_LLVM_MAJOR ${LLVM_VERSION_MAJOR})

# CMake drops repeated words from what pkg-config gives, so each flag is one word where Clang allows.
set(CALLCAP_XCLANG "-Xclang=")
if(LLVM_VERSION_MAJOR LESS 16)
  set(CALLCAP_XCLANG "-Wp,")
endif()

include(CMakePackageConfigHelpers)
configure_file(cmake/callcapConfig.cmake.in lib/cmake/callcap/callcapConfig.cmake @ONLY)
configure_file(cmake/callcapInstrument.cmake lib/cmake/callcap/callcapInstrument.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/callcap/callcapConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(cmake/callcap.pc.in lib/pkgconfig/callcap.pc @ONLY)
configure_file(cmake/callcap-runtime.pc.in lib/pkgconfig/callcap-runtime.pc @ONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)

if(NOT PROJECT_IS_TOP_LEVEL)
  set(CALLCAP_PREFIX ${PROJECT_BINARY_DIR})
  include(cmake/callcapInstrument.cmake)
  foreach(architecture IN LISTS CALLCAP_ARCHITECTURES)
    add_dependencies(callcap::runtime callcap_shared_${architecture} callcap_start_${architecture})
  endforeach()
  return()
endif()

add_custom_target(callcap_manual ALL VERBATIM
  COMMAND ${CMAKE_COMMAND} -DTOOL=$<TARGET_FILE:callcap> -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${PROJECT_BINARY_DIR}/share/man/man1 -P ${PROJECT_SOURCE_DIR}/cmake/WriteManual.cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man DESTINATION share)
install(FILES tools/completion.bash DESTINATION share/bash-completion/completions RENAME callcap)
install(DIRECTORY docs DESTINATION share/doc/callcap)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/callcap)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The callcap developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS clang-${LLVM_VERSION_MAJOR})
# The runtime for cross builds has a .deb of its own, since dpkg-shlibdeps would make it need another
# processor's libc.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME callcap)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "g++-multilib, callcap-cross")
set(CPACK_DEBIAN_CROSS_DESCRIPTION "The runtime for programs that are cross-built for AArch64.")
set(CPACK_DEBIAN_CROSS_PACKAGE_RECOMMENDS "libstdc++-12-dev-arm64-cross, binutils-aarch64-linux-gnu")
set(CPACK_DEBIAN_CROSS_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_CROSS_PACKAGE_DEPENDS "callcap (= ${PROJECT_VERSION})")
include(CPack)
