#include "runtime/core/stack_room.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "common/abi/hooks.h"
#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "runtime/base/notes.h"

extern "C" void* __libc_stack_end;

namespace callcap::runtime {
namespace {

// The smallest frame takes 16 bytes without hooks and 48 with them, and a kept function adds one.
constexpr uintptr_t kStackFactor = 4;
constexpr size_t kLargestGrown = size_t{256} << 20U;
// On i386, all threads together get this much more.
constexpr size_t kAddressesToSpare = size_t{256} << 20U;

struct MainStack {
  uintptr_t top;
  uintptr_t limit;
  uintptr_t seeds[kStackFactor - 1];
  uintptr_t local_storage_end;  // It lies elsewhere, and a fiber's stack may lie just below it.
};

constinit MainStack main_stack{};
constinit size_t default_size = 0;  // Of other threads' stacks.
constinit size_t local_storage_size = 0;
constinit size_t addresses_spent = 0;
constinit bool may_limit_memory = false;

// The kernel applies the limit to each mapping that grows down, and lets such mappings meet. So one
// page at the limit carries the stack on. That takes no address space until it is used, and neither
// the program nor its children see another limit.
void seed_main_stack() {
  const uint64_t limit = sys::round_down_to_page(sys::soft_limit(RLIMIT_STACK));
  main_stack.limit =
      limit < main_stack.top / 8 ? static_cast<uintptr_t>(limit) : main_stack.top / 8;
  uintptr_t end = main_stack.top;
  for (uintptr_t& seed : main_stack.seeds) {
    end -= main_stack.limit;
    seed = limit == main_stack.limit && limit != 0 ? end - sys::page_size() : 0;
    if (seed == 0) continue;
    void* page = sys::mapping_or_null(
        sys::call(arch::kMmapCall, seed, sys::page_size(), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE, -1));
    if (page == reinterpret_cast<void*>(seed)) continue;
    if (page != nullptr) sys::unmap(page, sys::page_size());
    seed = 0;
  }
}

// A thread's stack takes all of its addresses at once.
bool has_addresses_to_spare() {
  char overcommit[4];
  sys::read_text("/proc/sys/vm/overcommit_memory", overcommit);
  return overcommit[0] != '2' && sys::soft_limit(RLIMIT_AS) == UINT64_MAX &&
         sys::soft_limit(RLIMIT_DATA) == UINT64_MAX;
}

size_t grown(size_t size) {
  if (may_limit_memory || size > kLargestGrown) return size;
  if (sizeof(void*) == 4) {
    const size_t more = size * (kStackFactor - 1);
    if (load(addresses_spent) + more > kAddressesToSpare) return size;
    fetch_add(addresses_spent, more);
  }
  return size * kStackFactor;
}

// This reaches the threads that libraries start, such as std::thread.
void grow_default_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_default_np(&attributes) != 0) return;
  pthread_attr_getstacksize(&attributes, &default_size);
  if (sizeof(void*) == 8 && pthread_attr_setstacksize(&attributes, grown(default_size)) == 0 &&
      pthread_setattr_default_np(&attributes) == 0)
    pthread_attr_getstacksize(&attributes, &default_size);
  pthread_attr_destroy(&attributes);
}

int add_local_storage(dl_phdr_info* module, size_t /*size*/, void* /*unused*/) {
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    if (module->dlpi_phdr[index].p_type == PT_TLS)
      local_storage_size += module->dlpi_phdr[index].p_memsz;
  }
  return 0;
}

uintptr_t local_storage_end() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

}  // namespace

void make_stack_room() {
  // The program's file name is the last thing on the stack.
  if (const auto* name = reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {
    main_stack.top =
        (reinterpret_cast<uintptr_t>(name + text::length(name)) | (sys::page_size() - 1)) + 1;
    seed_main_stack();
    if (main_stack.top - reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < main_stack.limit)
      main_stack.local_storage_end = local_storage_end();
  }
  dl_iterate_phdr(add_local_storage, nullptr);
  for_each_note(
      [](const abi::Note& note) { may_limit_memory |= note.type == abi::NoteType::kLimitsMemory; });
  may_limit_memory |= !has_addresses_to_spare();
  grow_default_stack();
}

// glibc puts a thread's local storage at the top of its stack.
bool is_on_own_stack(const format::Thread& thread, uintptr_t address) {
  if (default_size == 0) return true;  // No constructor has run, and so hardly any fiber.
  return thread.tid == thread.process.get()->pid
             ? main_stack.top - address <= main_stack.limit * kStackFactor
             : local_storage_end() - address <= default_size;
}

bool is_base_of_own_stack(uintptr_t address) {
  constexpr uintptr_t kNear = 8192;
  return address - reinterpret_cast<uintptr_t>(__libc_stack_end) + 256 < 512 ||
         (local_storage_end() != main_stack.local_storage_end &&
          local_storage_end() - address < local_storage_size + kNear);
}

// The plugin calls this after the program may have changed the limit of its stack.
extern "C" [[gnu::visibility("default")]] void __callcap_limits_changed_v3() {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (main_stack.top - here >= main_stack.limit) return;  // The seeds may be in use.
  for (const uintptr_t seed : main_stack.seeds) {
    if (seed != 0) sys::unmap(reinterpret_cast<void*>(seed), sys::page_size());
  }
  seed_main_stack();
}

// And this before pthread_create. The copy shares what the original points to, and is not
// destroyed.
extern "C" [[gnu::visibility("default")]] const pthread_attr_t* __callcap_thread_attributes_v3(
    const pthread_attr_t* given, pthread_attr_t* copy) {
  static_assert(sizeof *copy <= abi::kRoomForThreadAttributes);
  if (given != nullptr) {
    for (size_t index = 0; index < sizeof *copy; ++index)
      copy->__size[index] = given->__size[index];
  } else if (sizeof(void*) == 8 || pthread_getattr_default_np(copy) != 0) {
    return given;
  }
  // glibc keeps the end of a stack that the program has supplied, and gives that less its size.
  void* start = nullptr;
  size_t size = 0;
  pthread_attr_getstack(copy, &start, &size);
  if (reinterpret_cast<uintptr_t>(start) + size != 0) return given;
  pthread_attr_getstacksize(copy, &size);
  if (sizeof(void*) == 8 && size == default_size) return given;
  return pthread_attr_setstacksize(copy, grown(size)) == 0 ? copy : given;
}

}  // namespace callcap::runtime
