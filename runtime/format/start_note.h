// The ELF note by which a module says that it calls StartProfile.
#pragma once

#include <cstdint>

namespace callcap::format {

struct StartNote {
  uint32_t name_size = 8;
  uint32_t description_size = 0;
  uint32_t type = 1;
  char name[8] = "callcap";
};

}  // namespace callcap::format
