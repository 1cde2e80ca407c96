// The least that a C++20 coroutine needs: it starts at once, and parks itself until it is woken.
#pragma once

#include <coroutine>
#include <deque>

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

inline std::deque<std::coroutine_handle<>> parked;

struct Parking : std::suspend_always {
  void await_suspend(std::coroutine_handle<> waiter) { parked.push_back(waiter); }
};

__attribute__((no_instrument_function)) inline std::coroutine_handle<> next_parked() {
  const std::coroutine_handle<> next = parked.front();
  parked.pop_front();
  return next;
}
