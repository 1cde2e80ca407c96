// Scopes in a coroutine. The plugin calls these in the place of callcap_scope_begin and _end, and
// after each suspension.
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/core/hooks.h"
#include "runtime/core/own_nodes.h"
#include "runtime/core/threads.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

// In a coroutine's frame. It may go on in another thread, so its clock is the machine's.
struct CoroutineScopes {
  struct alignas(8) Scope {
    format::Ref<const Function> function;
    format::Ref<Cell> caller;
    uint64_t start_ticks;
  };
  static_assert(sizeof(Scope) == abi::kWordsPerCoroutineScope * sizeof(uint64_t));

  uint32_t capacity;
  uint32_t count;  // Those past the capacity have no Scope, and nor have those with no function.

  Scope* scope(uint32_t index) {
    Scope* one = reinterpret_cast<Scope*>(this + 1) + index;
    // It may have begun in a window that has ended.
    return index < capacity && one->function.get() != nullptr &&
                   one->start_ticks >= process.header->start.ticks
               ? one
               : nullptr;
  }
};

void enter_scope(Thread& thread, CoroutineScopes::Scope& scope, Node& node) {
  scope.caller.set(&current_cell(thread));
  set_current(thread, node);
}

bool is_current(Thread& thread, const CoroutineScopes::Scope& scope) {
  const Function* function = node_of(current_cell(thread)).function.get();
  return function != nullptr && function->id == scope.function.get()->id;
}

void begin_coroutine_scope(CoroutineScopes& scopes, const char* name) {
  if (scopes.count++ >= scopes.capacity) return;
  auto& scope = reinterpret_cast<CoroutineScopes::Scope*>(&scopes + 1)[scopes.count - 1];
  scope.function.set(nullptr);
  const Visit visit;
  Thread* thread = thread_with_path();
  if (thread == nullptr) return;
  charge(*thread, current_node(*thread));
  Node* node = find_scope(*thread, current_node(*thread), name);
  if (node == nullptr) {
    count_lost_call(thread);
    return;
  }
  count_call(*thread, *node);
  scope.function.set(node->function.get());
  scope.start_ticks =
      config.mode > Mode::kCounts ? read_ticks(config.clock) : process.header->start.ticks;
  enter_scope(*thread, scope, *node);
}

void continue_scopes(CoroutineScopes& scopes) {
  if (scopes.count == 0) return;
  const Visit visit;
  Thread* thread = thread_with_path();
  if (thread == nullptr) return;
  // The compiler may have found that the coroutine goes on at once.
  const CoroutineScopes::Scope* last = scopes.scope(scopes.count - 1);
  if (last != nullptr && is_current(*thread, *last)) return;
  charge(*thread, current_node(*thread));
  for (uint32_t index = 0; index < scopes.count; ++index) {
    CoroutineScopes::Scope* scope = scopes.scope(index);
    if (scope == nullptr) continue;
    const Function* function = scope->function.get();
    if (Node* node = find_or_add_path(*thread, current_node(*thread),
                                      {.id = function->id, .in_other_tree = function}))
      enter_scope(*thread, *scope, *node);
  }
}

// Its duration includes the time for which it was suspended.
void end_coroutine_scope(CoroutineScopes& scopes) {
  --scopes.count;
  const Visit visit;
  Thread* thread = thread_with_path();
  const CoroutineScopes::Scope* scope = thread != nullptr ? scopes.scope(scopes.count) : nullptr;
  if (scope == nullptr || !is_current(*thread, *scope)) return;
  Node& node = current_node(*thread);
  const uint64_t now = charge(*thread, node);
  if (is_recording(*thread))
    note_length(*thread, node,
                format::stopwatch::reading(load(thread->stopwatch), scope->start_ticks), now);
  thread->cursor.current.set(scope->caller.get());
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void __callcap_begin_coroutine_scope_v3(void* scopes, const char* name) {
  begin_coroutine_scope(*static_cast<CoroutineScopes*>(scopes), name);
}

void __callcap_continue_scopes_v3(void* scopes) {
  continue_scopes(*static_cast<CoroutineScopes*>(scopes));
}

void __callcap_end_coroutine_scope_v3(void* scopes) {
  if (static_cast<CoroutineScopes*>(scopes)->count == 0) {
    callcap_scope_end();
  } else {
    end_coroutine_scope(*static_cast<CoroutineScopes*>(scopes));
  }
}
}
#pragma GCC visibility pop

}  // namespace callcap::runtime
