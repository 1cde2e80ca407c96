# callcap::runtime and callcap_instrument(), for an install and for a build alike. The includer sets
# CALLCAP_PREFIX, CALLCAP_LLVM_MAJOR and CALLCAP_PLUGIN_STAMP. See docs/building.md.
option(CALLCAP_DISABLE "Put in no hooks, and turn all calls of callcap into nothing" OFF)

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(_callcap_architecture i386)
else()
  set(_callcap_architecture x86_64)
endif()
set(_callcap_libraries "${CALLCAP_PREFIX}/lib/callcap/${_callcap_architecture}")

if(NOT TARGET callcap::runtime)
  add_library(callcap::runtime INTERFACE IMPORTED GLOBAL)
  target_include_directories(callcap::runtime INTERFACE "${CALLCAP_PREFIX}/include")
  set_target_properties(callcap::runtime PROPERTIES
    CALLCAP_PLUGIN "${CALLCAP_PREFIX}/lib/callcap/callcap-plugin.so"
    CALLCAP_LLVM_MAJOR ${CALLCAP_LLVM_MAJOR}
    CALLCAP_PLUGIN_STAMP ${CALLCAP_PLUGIN_STAMP})
  if(CALLCAP_DISABLE)
    target_compile_definitions(callcap::runtime INTERFACE CALLCAP_DISABLE)
  else()
    # By name, so that -static takes the archive.
    target_link_directories(callcap::runtime INTERFACE "${_callcap_libraries}")
    target_link_libraries(callcap::runtime INTERFACE -lcallcap_start -lcallcap)
    target_link_options(callcap::runtime INTERFACE
      "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${_callcap_libraries}/callcap_program.o>")
    target_link_options(callcap::runtime INTERFACE "LINKER:-rpath,${_callcap_libraries}")
  endif()
endif()

function(_callcap_require_matching_clang)
  get_target_property(wanted callcap::runtime CALLCAP_LLVM_MAJOR)
  foreach(language C CXX)
    set(found "${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}")
    if(found MATCHES "^Clang ${wanted}\\.")
      return()
    elseif(CMAKE_${language}_COMPILER_ID)
      set(in_use ${found})
    endif()
  endforeach()
  message(FATAL_ERROR "callcap's plugin is for Clang ${wanted}, but the compiler is ${in_use}. "
    "Configure a new build with CC=clang-${wanted} CXX=clang++-${wanted}, or -DCALLCAP_DISABLE=ON.")
endfunction()

# Appends to `options` in the encoding of plugin/options.h.
function(_callcap_add_option key value)
  string(HEX "${value}" digits)
  string(REGEX REPLACE "(..)" "@\\1" escaped "${digits}")
  set(options "${options},${key}:${escaped}" PARENT_SCOPE)
endfunction()

function(callcap_instrument target)
  # The flags of `callcap cc` are accepted too.
  list(TRANSFORM ARGN REPLACE "^--callcap-keep=" "KEEP;")
  list(TRANSFORM ARGN REPLACE "^--callcap-exclude=" "EXCLUDE;")
  list(TRANSFORM ARGN REPLACE "^--callcap-exclude-file=" "EXCLUDE_FILE;")
  list(TRANSFORM ARGN REPLACE "^--callcap-exclude-from=" "EXCLUDE_FROM;")
  list(TRANSFORM ARGN REPLACE "^--callcap-params$" "PARAMS")
  list(TRANSFORM ARGN REPLACE "^--callcap-lines$" "LINES")
  cmake_parse_arguments(arg "LINES;PARAMS" "" "KEEP;EXCLUDE;EXCLUDE_FILE;EXCLUDE_FROM" ${ARGN})
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "callcap_instrument: unknown arguments ${arg_UNPARSED_ARGUMENTS}. "
      "It takes KEEP, EXCLUDE, EXCLUDE_FILE, EXCLUDE_FROM, LINES and PARAMS.")
  endif()
  # As properties, which suit both signatures of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES callcap::runtime)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES callcap::runtime)
  if(CALLCAP_DISABLE)
    return()
  endif()
  _callcap_require_matching_clang()

  get_target_property(stamp callcap::runtime CALLCAP_PLUGIN_STAMP)
  set(options "build:${stamp}")
  foreach(rule IN LISTS arg_KEEP)
    if(rule MATCHES "^(auto|none|all)$")
      _callcap_add_option(keep ${rule})
    else()
      _callcap_add_option(keep-glob "${rule}")
    endif()
  endforeach()
  foreach(glob IN LISTS arg_EXCLUDE)
    _callcap_add_option(exclude "${glob}")
  endforeach()
  foreach(glob IN LISTS arg_EXCLUDE_FILE)
    _callcap_add_option(exclude-file "${glob}")
  endforeach()
  foreach(file IN LISTS arg_EXCLUDE_FROM)
    get_filename_component(file "${file}" ABSOLUTE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(READ "${file}" text)
    _callcap_add_option(exclusions "${text}")
  endforeach()
  if(arg_LINES)
    _callcap_add_option(lines 1)
  endif()
  if(arg_PARAMS)
    _callcap_add_option(parameters 1)
  endif()

  get_target_property(plugin callcap::runtime CALLCAP_PLUGIN)
  set(flags "-fpass-plugin=${plugin}" -finstrument-function-entry-bare
    "SHELL:-Xclang -default-function-attr -Xclang callcap-options=${options}")
  if(arg_LINES)
    # This makes Clang keep the lines, and unlike a -g option it overrides none of the user's.
    list(APPEND flags -Rpass-analysis=callcap-lines)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
endfunction()
