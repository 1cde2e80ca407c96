// What the small processes that `callcap record` forks beside the program have in common.
#pragma once

namespace callcap::launch {

// Takes a name that `pkill callcap` and `pidof callcap` pass by, makes `socket` the standard input,
// and closes every other descriptor.
void become_helper_process(const char* name, int socket);

}  // namespace callcap::launch
