file(GLOB common_sources CONFIGURE_DEPENDS ../common/base/*.cpp ../common/recording/shared/*.cpp)
file(GLOB guest_sources CONFIGURE_DEPENDS api/*.cpp base/*.cpp collectors/*.cpp core/*.cpp)
list(FILTER guest_sources EXCLUDE REGEX start_profile)
file(GLOB measure_sources CONFIGURE_DEPENDS measures/*.cpp)
find_path(SDT_INCLUDE_DIR sys/sdt.h REQUIRED)

# These come after the user's flags, and hold in every build type.
set(guest_options
  -O2 -fPIC -fvisibility=hidden -fno-stack-protector -fno-sanitize=all -fasynchronous-unwind-tables
  -U_FORTIFY_SOURCE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>)
# Code behind a thunk must leave vector and x87 registers alone, so it may not even call memcpy.
set(thunk_options -mgeneral-regs-only -fno-builtin -fno-strict-aliasing
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-tree-loop-distribute-patterns>)

function(add_guest_library name type architecture_flags)
  add_library(${name} ${type} ${ARGN})
  target_include_directories(${name} PRIVATE include)
  target_compile_options(${name} PRIVATE ${architecture_flags} ${guest_options})
endfunction()

function(add_runtime architecture)
  set(flags ${CALLCAP_FLAGS_${architecture}})
  set(probes ${CMAKE_CURRENT_BINARY_DIR}/calibration_probes_${architecture}.o)
  set(probes_source ${CMAKE_CURRENT_SOURCE_DIR}/core/calibration_probes.c)
  add_custom_command(OUTPUT ${probes}
    COMMAND ${CALLCAP_CLANG} --target=${architecture}-linux-gnu ${flags} -O2 -fPIC -fvisibility=hidden
            -fpass-plugin=${CALLCAP_TREE}/${CALLCAP_LIBDIR}/callcap-plugin.so -finstrument-function-entry-bare
            -c ${probes_source} -o ${probes}
    DEPENDS ${plugin} ${probes_source})

  add_guest_library(callcap_common_${architecture} OBJECT "${flags}" ${common_sources})
  add_guest_library(callcap_guest_${architecture} OBJECT "${flags}"
    ${guest_sources} arch/thunks_${architecture}.S)
  target_compile_options(callcap_common_${architecture} PRIVATE ${thunk_options})
  target_compile_options(callcap_guest_${architecture} PRIVATE ${thunk_options})
  # Without errno, a square root is an instruction and needs no libm.
  add_guest_library(callcap_measures_${architecture} OBJECT "${flags}" ${measure_sources})
  target_compile_options(callcap_measures_${architecture} PRIVATE
    -fno-math-errno -idirafter ${SDT_INCLUDE_DIR})
  add_guest_library(callcap_heap_${architecture} MODULE "${flags}" heap/interposers.cpp heap/libc_symbols.cpp)
  set(objects
    $<TARGET_OBJECTS:callcap_common_${architecture}>
    $<TARGET_OBJECTS:callcap_measures_${architecture}>
    $<TARGET_OBJECTS:callcap_guest_${architecture}> ${probes})
  add_library(callcap_static_${architecture} STATIC ${objects})
  add_library(callcap_shared_${architecture} SHARED ${objects})
  add_dependencies(callcap_shared_${architecture} callcap_static_${architecture})
  add_guest_library(callcap_start_${architecture} STATIC "${flags}" api/start_profile.cpp)
  # An object and no archive, since the hooks' symbol is in the runtime too and would not pull it in.
  add_guest_library(callcap_program_${architecture} OBJECT "${flags}" program/cursor_copy.cpp)
  set(directory ${CALLCAP_LIBDIR}/${architecture})
  set(program_object ${CALLCAP_TREE}/${directory}/callcap_program.o)
  add_custom_command(OUTPUT ${program_object}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:callcap_program_${architecture}> ${program_object}
    DEPENDS callcap_program_${architecture} $<TARGET_OBJECTS:callcap_program_${architecture}>)
  add_custom_target(callcap_program_object_${architecture} DEPENDS ${program_object})
  add_dependencies(callcap_start_${architecture} callcap_program_object_${architecture})
  install(FILES ${program_object} DESTINATION ${directory})

  # Linked as C, so that a C program gets no C++ library. Bound at load, because lazy binding would
  # run the loader behind a thunk; never unloaded, because threads keep pointers into it.
  set_target_properties(callcap_static_${architecture} callcap_shared_${architecture} PROPERTIES
    OUTPUT_NAME callcap LINKER_LANGUAGE C)
  # Without a name of its own, a program that is linked to it by its path keeps that path. The script
  # does so for links that can be given no -rpath.
  set_target_properties(callcap_shared_${architecture} PROPERTIES NO_SONAME ON SUFFIX .so.1)
  file(CONFIGURE OUTPUT ${CALLCAP_TREE}/${directory}/libcallcap_by_path.so CONTENT "INPUT(./libcallcap.so.1)\n")
  file(CONFIGURE OUTPUT ${CALLCAP_TREE}/${directory}/libcallcap_by_path.a CONTENT "INPUT(-lcallcap)\n")
  file(CREATE_LINK libcallcap.so.1 ${CALLCAP_TREE}/${directory}/libcallcap.so SYMBOLIC)
  install(FILES ${CALLCAP_TREE}/${directory}/libcallcap_by_path.so ${CALLCAP_TREE}/${directory}/libcallcap.so
    ${CALLCAP_TREE}/${directory}/libcallcap_by_path.a DESTINATION ${directory})
  foreach(library callcap_shared_${architecture} callcap_heap_${architecture})
    target_link_options(${library} PRIVATE
      ${flags} -fno-sanitize=all -static-libgcc LINKER:--as-needed,-z,now,-z,nodelete,-z,defs)
  endforeach()
  # The start files would supply helpers by which i386 code finds its GOT, with no unwind notes.
  if(architecture STREQUAL i386)
    target_link_options(callcap_shared_i386 PRIVATE -nostartfiles LINKER:--defsym=__dso_handle=_DYNAMIC)
  endif()
  set_target_properties(callcap_heap_${architecture} PROPERTIES
    OUTPUT_NAME callcap_heap LINKER_LANGUAGE C)
  set_target_properties(callcap_start_${architecture} PROPERTIES OUTPUT_NAME callcap_start)

  set(libraries
    callcap_static_${architecture} callcap_shared_${architecture} callcap_start_${architecture}
    callcap_heap_${architecture})
  set_target_properties(${libraries} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY ${CALLCAP_TREE}/${directory}
    LIBRARY_OUTPUT_DIRECTORY ${CALLCAP_TREE}/${directory})
  install(TARGETS ${libraries} DESTINATION ${directory})
endfunction()

if(CALLCAP_CROSS_RUNTIME)
  set(plugin ${CALLCAP_TREE}/${CALLCAP_LIBDIR}/callcap-pass.so)
  add_runtime(${CALLCAP_CROSS_RUNTIME})
  return()
endif()

set(plugin callcap_plugin callcap_pass)
foreach(architecture IN LISTS CALLCAP_ARCHITECTURES)
  add_runtime(${architecture})
endforeach()
include(arch/cross_build.cmake)
configure_file(dataflow_abi.txt ${PROJECT_BINARY_DIR}/${CALLCAP_LIBDIR}/dataflow_abi.txt COPYONLY)
install(FILES dataflow_abi.txt DESTINATION ${CALLCAP_LIBDIR})

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*)
foreach(header IN LISTS headers)
  configure_file(${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()
# The other spellings are made here, since a checkout may be on a file system that ignores case.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/Measure.h CONTENT "#include \"measure.h\"\n")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/PerfLog.h CONTENT "#include \"perflog.h\"\n")
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)
