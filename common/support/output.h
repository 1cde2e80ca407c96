#pragma once

#include <functional>
#include <ostream>
#include <string>

namespace callcap {

// Lets `write` fill the file at `path`, or stdout if that is empty or "-". Throws Failure if not
// all of it arrived, but just exits with `exit_status` if a pipe's reader has left.
void write_output(const std::string& path, const std::function<void(std::ostream&)>& write,
                  int exit_status = 0);

}  // namespace callcap
