// The pages in which each module's gates look for the flag. See abi/standby.h.
//
// All of this needs the ProcessLock, or a process with one thread.
#pragma once

namespace callcap::runtime {

void add_flag_page(char* page);
void remove_flag_page(const char* page);

// From now on all modules see that shared page: the first of a door, or of a process's file.
void share_flag(const void* page);
// Or else a flag of their own, which nobody changes.
void fix_flag(bool rests);

}  // namespace callcap::runtime
