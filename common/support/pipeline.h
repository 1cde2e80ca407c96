// Lets one thread make things while another uses them.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

namespace callcap {

// `produce(hand_over)` runs on the calling thread, and `consume` gets each thing on another, in
// order. What either throws is thrown here.
template <class T, class Produce, class Consume>
void run_pipeline(Produce produce, Consume consume) {
  constexpr size_t kMostWaiting = 4;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<T> waiting;
  bool is_closed = false;
  const auto close = [&](void* /*unused*/) {
    const std::lock_guard lock(mutex);
    is_closed = true;
    changed.notify_all();
  };
  using Closer = std::unique_ptr<void, decltype(close)>;
  std::future<void> consumer = std::async(std::launch::async, [&] {
    const Closer closer(&waiting, close);
    for (;;) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return is_closed || !waiting.empty(); });
      if (waiting.empty()) return;
      T next = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      changed.notify_all();
      consume(std::move(next));
    }
  });
  {
    const Closer closer(&waiting, close);
    produce([&](T thing) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return is_closed || waiting.size() < kMostWaiting; });
      if (!is_closed) waiting.push_back(std::move(thing));
      changed.notify_all();
    });
  }
  consumer.get();
}

}  // namespace callcap
