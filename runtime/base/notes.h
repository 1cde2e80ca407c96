#pragma once

#include <link.h>

#include "common/abi/notes.h"
#include "common/base/text.h"

namespace callcap::runtime {

// Gives `visit` each of callcap's notes in the loaded modules. This takes the loader's lock, which
// in a forked child may be held for good, so it is for the program's start only.
template <class Visit>
void for_each_note(Visit visit) {
  const auto visit_module = [](dl_phdr_info* module, size_t /*size*/, void* visitor) {
    static constexpr abi::Note kOurs;
    for (int index = 0; index < module->dlpi_phnum; ++index) {
      const ElfW(Phdr)& segment = module->dlpi_phdr[index];
      if (segment.p_type != PT_NOTE) continue;
      const size_t mask = segment.p_align == 8 ? 7 : 3;
      for (size_t offset = 0; offset + sizeof kOurs <= segment.p_memsz;) {
        const auto& note =
            *reinterpret_cast<const abi::Note*>(module->dlpi_addr + segment.p_vaddr + offset);
        if (note.name_size == kOurs.name_size && text::equal(note.name, kOurs.name))
          (*static_cast<Visit*>(visitor))(note);
        offset = (offset + sizeof(ElfW(Nhdr)) + note.name_size + mask) & ~mask;
        offset = (offset + note.description_size + mask) & ~mask;
      }
    }
    return 0;
  };
  dl_iterate_phdr(visit_module, &visit);
}

}  // namespace callcap::runtime
