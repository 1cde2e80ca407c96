# The targets that this machine runs, the usual one first, and the flags for each one's runtime.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(CALLCAP_ARCHITECTURES aarch64)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(CALLCAP_ARCHITECTURES x86_64 i386)
else()
  message(FATAL_ERROR "callcap runs on x86-64 and AArch64, and not on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
list(GET CALLCAP_ARCHITECTURES 0 CALLCAP_OWN_ARCHITECTURE)

set(CALLCAP_FLAGS_x86_64 -m64 -fcf-protection=full)
set(CALLCAP_FLAGS_i386 -m32 -fcf-protection=full)
# A program may keep its shadow call stack in x18.
set(CALLCAP_FLAGS_aarch64 -mbranch-protection=standard -mno-outline-atomics -ffixed-x18)
