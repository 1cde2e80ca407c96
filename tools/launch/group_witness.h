// Tells a signal that was sent to callcap's whole process group, and so has reached the program
// too, from one that was sent to callcap alone. The kernel does not say which, so an idle process
// in the same group is asked whether it got the signal as well.
#pragma once

#include <sys/types.h>

namespace callcap::launch {

class GroupWitness {
 public:
  // All signals must be blocked.
  GroupWitness();
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness();

  [[nodiscard]] bool also_got(int signal) const;

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace callcap::launch
