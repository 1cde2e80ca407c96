#pragma once

namespace callcap::runtime {

// If an option asks for allocations, connects to the preloaded interposers. Calls libc.
void start_counting_allocations();

}  // namespace callcap::runtime
