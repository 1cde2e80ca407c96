#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstddef>
#include <cstdint>

namespace callcap::runtime {

// What the kernel would make of a call. A program that it would refuse to load allows everything.
uint32_t run_filter(const sock_filter* program, size_t length, const seccomp_data& call);

}  // namespace callcap::runtime
