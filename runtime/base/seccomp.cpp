#include "runtime/base/seccomp.h"

#include <sys/ipc.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "runtime/base/bpf.h"

namespace callcap::runtime {
namespace {

// A filter of any thread counts for all. Forked children keep these, as they keep the filters.
struct Filter {
  const Filter* older;
  size_t length;
  sock_filter program[BPF_MAXINSNS];
};

constinit const Filter* newest_filter = nullptr;
constinit bool has_unknown_filter = false;
constinit bool has_unannounced_filter = false;
constinit bool began_without_filter = false;

bool is_filtered() {
  const sys::Arguments ask = {PR_GET_SECCOMP};
  return arch::system_call(SYS_prctl, ask) > 0;
}

bool filters_allow(const Filter* newest, long number, const sys::Arguments& arguments) {
  seccomp_data call;
  call.nr = static_cast<int>(number);
  call.arch = arch::kAuditArchitecture;
  call.instruction_pointer = reinterpret_cast<uintptr_t>(filters_allow);
  for (size_t index = 0; index < 6; ++index)
    call.args[index] = index < 5 ? static_cast<unsigned long>(arguments[index]) : 0;
  for (const Filter* filter = newest; filter != nullptr; filter = filter->older) {
    const uint32_t action =
        run_filter(filter->program, filter->length, call) & SECCOMP_RET_ACTION_FULL;
    if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG) return false;
  }
  return true;
}

bool may_call(long number, const sys::Arguments& arguments) {
  if (load(has_unknown_filter)) return false;
  if (const Filter* newest = load(newest_filter)) return filters_allow(newest, number, arguments);
  // A filter that forbade this one would kill for realloc too.
  if (load(has_unannounced_filter)) return number == SYS_mremap;
  // Code without hooks announces nothing. Asking could itself be forbidden, so it is done only
  // where a process or a thread begins or ends, and before the use of files or a window.
  const bool is_worth_asking = number == SYS_openat || number == SYS_truncate ||
                               number == SYS_getpid || number == SYS_gettid ||
                               (number == SYS_shmctl && arguments[1] == IPC_STAT);
  if (!is_worth_asking || !began_without_filter || !is_filtered()) return true;
  store(has_unannounced_filter, true);
  return false;
}

using LastChance = void (*)();

void expect_unknown_filter(LastChance last_chance_to_grow) {
  last_chance_to_grow();
  store(has_unknown_filter, true);
}

// `fill` puts the program in place and returns its length, or a negative number.
template <class Fill>
void add_filter(LastChance last_chance_to_grow, Fill fill) {
  auto* filter = static_cast<Filter*>(sys::map_anonymous(sizeof(Filter)));
  const long length = filter != nullptr ? fill(filter->program) : -1;
  if (length < 0) {
    expect_unknown_filter(last_chance_to_grow);
    return;
  }
  filter->length = static_cast<size_t>(length);
  if (!filters_allow(filter, SYS_mremap,
                     {0, sys::as_word(sys::page_size()), sys::as_word(2 * sys::page_size())}))
    last_chance_to_grow();
  push_front<const Filter>(newest_filter, filter,
                           [&](const Filter* first) { filter->older = first; });
}

// Programs pass null, or an empty filter, to find out whether the kernel has seccomp.
void add_given_filter(const sock_fprog* given, LastChance last_chance_to_grow) {
  if (given == nullptr || given->filter == nullptr || given->len == 0 || given->len > BPF_MAXINSNS)
    return;
  add_filter(last_chance_to_grow, [&](sock_filter* program) {
    for (size_t index = 0; index < given->len; ++index) program[index] = given->filter[index];
    return long{given->len};
  });
}

void add_libseccomp_filter(void* context, int (*export_bpf)(void*, int),
                           LastChance last_chance_to_grow) {
  add_filter(last_chance_to_grow, [&](sock_filter* program) {
    const int saved_errno = errno;
    const long fd = export_bpf != nullptr ? sys::call(SYS_memfd_create, "filter", MFD_CLOEXEC) : -1;
    if (fd < 0) return -1L;
    const long size =
        export_bpf(context, static_cast<int>(fd)) == 0
            ? sys::call(SYS_pread64, fd, program, BPF_MAXINSNS * sizeof *program, 0, 0)
            : -1;
    sys::call(SYS_close, fd);
    errno = saved_errno;
    return size > 0 ? size / static_cast<long>(sizeof *program) : -1;
  });
}

}  // namespace

void watch_for_filters() {
  began_without_filter = sys::may_call == nullptr && !is_filtered();
  sys::may_call = may_call;
}

bool expect_filter(abi::FilterCall call, const long (&arguments)[4],
                   LastChance last_chance_to_grow) {
  sys::may_call = may_call;
  if (call == abi::FilterCall::kOpaque) expect_unknown_filter(last_chance_to_grow);
  if (call == abi::FilterCall::kLibseccomp) {
    add_libseccomp_filter(reinterpret_cast<void*>(arguments[0]),
                          reinterpret_cast<int (*)(void*, int)>(arguments[1]), last_chance_to_grow);
  }
  const long number = call == abi::FilterCall::kPrctl ? SYS_prctl : arguments[0];
  const long* own = call == abi::FilterCall::kPrctl ? arguments : arguments + 1;
  const bool by_prctl = number == SYS_prctl && static_cast<int>(own[0]) == PR_SET_SECCOMP;
  if (call > abi::FilterCall::kPrctl || (!by_prctl && number != SYS_seccomp)) return false;

  const int mode = by_prctl ? static_cast<int>(own[1]) : static_cast<int>(own[0]) + 1;
  static_assert(SECCOMP_SET_MODE_STRICT + 1 == SECCOMP_MODE_STRICT &&
                SECCOMP_SET_MODE_FILTER + 1 == SECCOMP_MODE_FILTER);
  if (mode == SECCOMP_MODE_FILTER)
    add_given_filter(reinterpret_cast<const sock_fprog*>(own[2]), last_chance_to_grow);
  // With flags, strict mode is refused: libseccomp asks in that way whether the call exists.
  const bool is_strict = mode == SECCOMP_MODE_STRICT && (by_prctl || static_cast<int>(own[1]) == 0);
  if (is_strict) expect_unknown_filter(last_chance_to_grow);
  return is_strict;
}

}  // namespace callcap::runtime
