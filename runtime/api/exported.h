#pragma once

// The runtime is built with hidden visibility; the public header's functions are the exception.
#pragma GCC visibility push(default)
#include "callcap/case.h"   // IWYU pragma: export
#include "callcap/scope.h"  // IWYU pragma: export
#include "cecap.h"          // IWYU pragma: export

// StartProfile itself is linked into each module that calls it. See start_profile.cpp.
extern "C" int __callcap_start_profile(int level, unsigned long id);
#pragma GCC visibility pop
