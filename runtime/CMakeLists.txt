add_library(callcap_format INTERFACE)
target_include_directories(callcap_format INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

set(common_sources
  common/clock.cpp common/directory.cpp common/members.cpp common/process_view.cpp
  common/settings.cpp common/switches.cpp common/target.cpp)
set(guest_sources
  api/call_sites.cpp api/control.cpp api/marks.cpp api/symbols.cpp api/utf8.cpp
  core/calibrate.cpp core/callee_table.cpp core/configure.cpp core/fast_path.cpp
  core/functions.cpp core/guards.cpp
  core/hooks.cpp core/open_pairs.cpp core/process.cpp core/process_file.cpp core/records.cpp
  core/state.cpp core/threads.cpp core/tree.cpp core/warn.cpp)

# Code behind a thunk must leave vector and x87 registers alone, so it may not even call memcpy.
# These come after the user's flags, and hold in every build type.
set(guest_options
  -O2 -fPIC -fvisibility=hidden -mgeneral-regs-only -fno-builtin -fno-stack-protector
  -fno-sanitize=all -fasynchronous-unwind-tables -U_FORTIFY_SOURCE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-tree-loop-distribute-patterns>)

function(add_guest_library name type architecture_flag)
  add_library(${name} ${type} ${ARGN})
  target_include_directories(${name} PRIVATE include)
  target_link_libraries(${name} PUBLIC callcap_format)
  target_compile_options(${name} PRIVATE ${architecture_flag} ${guest_options})
endfunction()

function(add_runtime architecture flag)
  set(probes ${CMAKE_CURRENT_BINARY_DIR}/calibration_probes_${architecture}.o)
  set(probes_source ${CMAKE_CURRENT_SOURCE_DIR}/core/calibration_probes.c)
  add_custom_command(OUTPUT ${probes}
    COMMAND ${CALLCAP_CLANG} ${flag} -O2 -fPIC -fvisibility=hidden
            -fpass-plugin=$<TARGET_FILE:callcap_plugin> -finstrument-function-entry-bare
            -c ${probes_source} -o ${probes}
    DEPENDS callcap_plugin ${probes_source})

  add_guest_library(callcap_common_${architecture} OBJECT ${flag} ${common_sources})
  add_guest_library(callcap_guest_${architecture} OBJECT ${flag}
    ${guest_sources} arch/thunks_${architecture}.S)
  set(objects
    $<TARGET_OBJECTS:callcap_common_${architecture}>
    $<TARGET_OBJECTS:callcap_guest_${architecture}> ${probes})
  add_library(callcap_static_${architecture} STATIC ${objects})
  add_library(callcap_shared_${architecture} SHARED ${objects})
  add_dependencies(callcap_shared_${architecture} callcap_static_${architecture})
  add_guest_library(callcap_start_${architecture} STATIC ${flag} api/start_profile.cpp)

  # Linked as C, so that a C program gets no C++ library. Bound at load, because lazy binding would
  # run the loader behind a thunk; never unloaded, because threads keep pointers into it.
  set_target_properties(callcap_static_${architecture} callcap_shared_${architecture} PROPERTIES
    OUTPUT_NAME callcap LINKER_LANGUAGE C)
  set_target_properties(callcap_shared_${architecture} PROPERTIES SOVERSION 1)
  target_link_options(callcap_shared_${architecture} PRIVATE
    ${flag} -fno-sanitize=all -static-libgcc LINKER:--as-needed,-z,now,-z,nodelete,-z,defs)
  set_target_properties(callcap_start_${architecture} PROPERTIES OUTPUT_NAME callcap_start)

  set(libraries
    callcap_static_${architecture} callcap_shared_${architecture} callcap_start_${architecture})
  set(directory ${CALLCAP_LIBDIR}/${architecture})
  set_target_properties(${libraries} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  install(TARGETS ${libraries} DESTINATION ${directory})
endfunction()

add_runtime(x86_64 -m64)
add_runtime(i386 -m32)

configure_file(include/cecap.h ${PROJECT_BINARY_DIR}/include/cecap.h COPYONLY)
install(DIRECTORY include/ DESTINATION include)
