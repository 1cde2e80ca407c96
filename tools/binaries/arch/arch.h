// The kernel samples only programs of its own processor.
#pragma once

#include "tools/binaries/arch/aarch64.h"
#include "tools/binaries/arch/x86.h"

namespace callcap::binaries {

#ifdef __aarch64__
namespace arch = aarch64;
#else
namespace arch = x86;
#endif

}  // namespace callcap::binaries
