#pragma once

#if defined(__aarch64__)
#include "common/base/arch/aarch64.h"  // IWYU pragma: export
#elif defined(__i386__)
#include "common/base/arch/i386.h"  // IWYU pragma: export
#else
#include "common/base/arch/x86_64.h"  // IWYU pragma: export
#endif
