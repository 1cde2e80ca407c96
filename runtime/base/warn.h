#pragma once

#include <sys/uio.h>

#include "common/base/text.h"
#include "common/recording/terms/limits.h"

namespace callcap::runtime {

using Warning = text::Buffer<384>;

// Prints a line on stderr, unless any process of the recording has warned of trouble already.
void warn_of_trouble(const Warning& warning);

// Says that memory ran out for the given reason, and how to get more.
void warn_of_limit(Limit limit);

// For a notice that must not use up the one warning of trouble, such as a misspelt option.
void warn(const Warning& warning);

// For --prof verbose.
void tell_if_verbose(const Warning& line);

// As writev, but a closed pipe or a full-sized file raises no signal.
long write_without_signals(int fd, const iovec* parts, int count);

}  // namespace callcap::runtime
