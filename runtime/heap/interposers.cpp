// libcallcap_heap.so, which `callcap record` preloads when an option asks for allocations. Each
// function forwards to the next definition, so the program keeps whatever allocator it has.
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <initializer_list>
#include <new>
#include <utility>

#include "common/abi/heap_listener.h"
#include "runtime/heap/libc_symbols.h"

namespace {

using callcap::abi::HeapListener;

const HeapListener* listener = nullptr;

// `new` usually calls malloc, with another size, and sometimes does not.
struct NewInProgress {
  size_t size;
  bool is_open;
  void* counted;
  void* deleting;
  bool looks_for_free;
  bool is_in_allocator;
};
[[gnu::tls_model("initial-exec")]] __thread NewInProgress pending;

std::array<callcap::heap::Redirection, 9> redirections;

void* find_next(const char* symbol) {
  if (void* next = dlsym(RTLD_NEXT, symbol)) {
    for (const callcap::heap::Redirection& one : redirections) {
      if (next == one.replacement) return *one.original;
    }
    return next;
  }
  // A C program may have loaded a C++ library for a plugin alone.
  for (const char* name : {"libstdc++.so.6", "libc++abi.so.1"}) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return dlsym(library, symbol);
  }
  return nullptr;
}

template <class Function>
Function* next(Function*& known, const char* symbol) {
  if (known == nullptr) known = reinterpret_cast<Function*>(find_next(symbol));
  return known;
}

// Times a call of the allocator, if that is wanted.
template <class Call>
auto timed(Call call) {
  const bool is_timed = listener != nullptr && listener->spent != nullptr;
  const uint64_t start = is_timed ? listener->ticks() : 0;
  pending.is_in_allocator = true;
  const auto result = call();
  pending.is_in_allocator = false;
  if (is_timed) listener->spent(start);
  return result;
}

void* note_allocation(void* address, size_t size) {
  if (address == nullptr || listener == nullptr) return address;
  // An exception object may be allocated inside a `new` that fails, but is never as large.
  const bool is_for_new = pending.is_open && size >= pending.size;
  listener->allocated(address, is_for_new ? pending.size : size);
  pending.is_open = false;
  pending.counted = address;
  return address;
}

HeapListener::Block forget(void* address) {
  if (address == nullptr || listener == nullptr || listener->forget == nullptr) return {};
  return listener->forget(address);
}

void note_release(void* address) {
  if (const HeapListener::Block block = forget(address); block.owner != nullptr)
    listener->released(block);
}

// Each of these counts one call of the allocator's `function`.

void* count_sized(void* (*function)(size_t), size_t size) {
  return note_allocation(timed([&] { return function(size); }), size);
}

void* count_array(void* (*function)(size_t, size_t), size_t count, size_t size) {
  return note_allocation(timed([&] { return function(count, size); }), count * size);
}

void* count_aligned(void* (*function)(size_t, size_t), size_t alignment, size_t size) {
  return note_allocation(timed([&] { return function(alignment, size); }), size);
}

int count_posix(int (*function)(void**, size_t, size_t), void** address, size_t alignment,
                size_t size) {
  const int error = timed([&] { return function(address, alignment, size); });
  if (error == 0) note_allocation(*address, size);
  return error;
}

void* count_resize(void* (*function)(void*, size_t), void* old, size_t size) {
  const HeapListener::Block block = forget(old);
  void* address = timed([&] { return function(old, size); });
  if (block.owner != nullptr)
    address == nullptr&& size != 0 ? listener->restore(old, block) : listener->released(block);
  return note_allocation(address, size);
}

void count_free(void (*function)(void*), void* address) {
  if (address != pending.deleting) note_release(address);
  timed([&] { return function(address), 0; });
}

// Stands in for one of libc's functions, for those who look it up in libc itself. They keep libc's
// allocator even if the program has another. `Number` tells functions of one type apart.
template <auto Count, int Number>
struct InLibc;

template <class Result, class... Arguments, Result (*Count)(Result (*)(Arguments...), Arguments...),
          int Number>
struct InLibc<Count, Number> {
  static inline void* original = nullptr;

  static Result call(Arguments... arguments) {
    auto* function = reinterpret_cast<Result (*)(Arguments...)>(original);
    // An interposer that has counted the call already may pass it on to libc.
    return pending.is_in_allocator ? function(arguments...) : Count(function, arguments...);
  }

  static callcap::heap::Redirection redirection(const char* symbol) {
    return {symbol, reinterpret_cast<void*>(call), &original};
  }
};

// A library's constructor may start the runtime, and open a plugin, before this one's has run.
[[gnu::constructor]] void stand_in_for_libc() {
  if (redirections[0].symbol != nullptr) return;
  redirections = {InLibc<count_sized, 0>::redirection("malloc"),
                  InLibc<count_sized, 1>::redirection("valloc"),
                  InLibc<count_sized, 2>::redirection("pvalloc"),
                  InLibc<count_array, 0>::redirection("calloc"),
                  InLibc<count_aligned, 0>::redirection("memalign"),
                  InLibc<count_aligned, 1>::redirection("aligned_alloc"),
                  InLibc<count_posix, 0>::redirection("posix_memalign"),
                  InLibc<count_resize, 0>::redirection("realloc"),
                  InLibc<count_free, 0>::redirection("free")};
  const int saved_errno = errno;
  callcap::heap::redirect_libc_symbols(redirections);
  errno = saved_errno;
}

template <class... More>
void* forward_new(void* (*function)(size_t, More...), size_t size, More... more) {
  if (function == nullptr) return std::malloc(size);
  if (pending.is_open && pending.size == size) return function(size, more...);  // new[] calls new.
  pending.size = size;
  pending.is_open = true;
  pending.counted = nullptr;
  void* address = function(size, more...);
  if (address != pending.counted) note_allocation(address, size);
  pending.is_open = false;
  return address;
}

template <class... More>
void forward_delete(void (*function)(void*, More...), void* address, More... more) {
  void* outer = pending.deleting;
  if (address != outer) note_release(address);
  pending.deleting = address;
  function != nullptr ? function(address, more...) : std::free(address);
  pending.deleting = outer;
}

}  // namespace

#pragma GCC visibility push(default)

bool __callcap_listen_to_heap_v1(const HeapListener* wanted) {
  stand_in_for_libc();
  listener = wanted;
  // A program that is not position-independent may have an address for malloc without defining it.
  Dl_info place{};
  Dl_info own{};
  ElfW(Sym)* symbol = nullptr;
  dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &place, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT);
  dladdr(&listener, &own);
  return place.dli_fbase == own.dli_fbase || (symbol != nullptr && symbol->st_shndx == SHN_UNDEF);
}

#define NEXT(name)                            \
  [] {                                        \
    static decltype(::name)* known = nullptr; \
    return next(known, #name);                \
  }()

extern "C" {

void* malloc(size_t size) noexcept { return count_sized(NEXT(malloc), size); }
void* valloc(size_t size) noexcept { return count_sized(NEXT(valloc), size); }
void* pvalloc(size_t size) noexcept { return count_sized(NEXT(pvalloc), size); }
void* calloc(size_t count, size_t size) noexcept { return count_array(NEXT(calloc), count, size); }
void* memalign(size_t alignment, size_t size) noexcept {
  return count_aligned(NEXT(memalign), alignment, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return count_aligned(NEXT(aligned_alloc), alignment, size);
}
int posix_memalign(void** address, size_t alignment, size_t size) noexcept {
  return count_posix(NEXT(posix_memalign), address, alignment, size);
}
void* realloc(void* old, size_t size) noexcept { return count_resize(NEXT(realloc), old, size); }

// Other allocators' own would not call realloc.
void* reallocarray(void* old, size_t count, size_t size) noexcept {
  size_t bytes = 0;
  return realloc(old, __builtin_mul_overflow(count, size, &bytes) ? PTRDIFF_MAX : bytes);
}

void free(void* address) noexcept {
  // dlsym frees the text of an earlier error, so looking for `free` can come here. That block
  // leaks.
  static decltype(::free)* known = nullptr;
  if (known == nullptr) {
    if (std::exchange(pending.looks_for_free, true)) return;
    next(known, "free");
    pending.looks_for_free = false;
  }
  count_free(known, address);
}

}  // extern "C"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNMENT "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

using Alignment = std::align_val_t;

template <int IsArray, class... More>
static void* new_as(const char* symbol, size_t size, More... more) {
  static void* (*known)(size_t, More...) = nullptr;
  return forward_new(next(known, symbol), size, more...);
}

template <int IsArray, class... More>
static void delete_as(const char* symbol, void* address, More... more) {
  static void (*known)(void*, More...) = nullptr;
  forward_delete(next(known, symbol), address, more...);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_OPERATORS(brackets, number, NEW, DELETE)                                            \
  void* operator new brackets(size_t size) { return new_as<number>(NEW SIZE, size); }              \
  void* operator new brackets(size_t size, Alignment to) {                                         \
    return new_as<number>(NEW SIZE ALIGNMENT, size, to);                                           \
  }                                                                                                \
  void* operator new brackets(size_t size, const std::nothrow_t & tag) noexcept {                  \
    return new_as<number>(NEW SIZE NOTHROW, size, &tag);                                           \
  }                                                                                                \
  void* operator new brackets(size_t size, Alignment to, const std::nothrow_t & tag) noexcept {    \
    return new_as<number>(NEW SIZE ALIGNMENT NOTHROW, size, to, &tag);                             \
  }                                                                                                \
  void operator delete brackets(void* address) noexcept { delete_as<number>(DELETE, address); }    \
  void operator delete brackets(void* address, size_t size) noexcept {                             \
    delete_as<number>(DELETE SIZE, address, size);                                                 \
  }                                                                                                \
  void operator delete brackets(void* address, Alignment to) noexcept {                            \
    delete_as<number>(DELETE ALIGNMENT, address, to);                                              \
  }                                                                                                \
  void operator delete brackets(void* address, size_t size, Alignment to) noexcept {               \
    delete_as<number>(DELETE SIZE ALIGNMENT, address, size, to);                                   \
  }                                                                                                \
  void operator delete brackets(void* address, const std::nothrow_t& tag) noexcept {               \
    delete_as<number>(DELETE NOTHROW, address, &tag);                                              \
  }                                                                                                \
  void operator delete brackets(void* address, Alignment to, const std::nothrow_t& tag) noexcept { \
    delete_as<number>(DELETE ALIGNMENT NOTHROW, address, to, &tag);                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_OPERATORS(, 0, "_Znw", "_ZdlPv")
DEFINE_OPERATORS([], 1, "_Zna", "_ZdaPv")

#pragma GCC visibility pop
