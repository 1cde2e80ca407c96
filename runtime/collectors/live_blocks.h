// The recorded blocks that have not been released, by address. Private memory, within the budget.
#pragma once

#include "common/abi/heap_listener.h"

namespace callcap::runtime {

using HeapBlock = abi::HeapListener::Block;

// False if there is no room.
bool remember_block(void* address, const HeapBlock& block);
HeapBlock forget_block(void* address);

}  // namespace callcap::runtime
