#pragma once

#ifdef __i386__
#include "base/arch/i386.h"  // IWYU pragma: export
#else
#include "base/arch/x86_64.h"  // IWYU pragma: export
#endif
