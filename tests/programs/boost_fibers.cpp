// Each of Boost's four ways to switch stacks, with calls on both sides of every switch.
#include <boost/context/fiber.hpp>
#include <boost/coroutine/asymmetric_coroutine.hpp>
#include <boost/coroutine2/coroutine.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <utility>

volatile int sink;

[[gnu::noinline]] void step() { sink = 1; }

[[gnu::noinline]] boost::context::fiber in_context(boost::context::fiber&& home) {
  for (int round = 0; round < 2; ++round) {
    home = std::move(home).resume();
    step();
  }
  return std::move(home);
}

[[gnu::noinline]] void switch_contexts() {
  for (boost::context::fiber away(in_context); away; step()) away = std::move(away).resume();
}

using Numbers = boost::coroutines2::coroutine<int>;

[[gnu::noinline]] void produce(Numbers::push_type& yield) {
  for (int round = 0; round < 4; ++round) {
    yield(round);
    step();
  }
}

[[gnu::noinline]] void consume() {
  for (Numbers::pull_type numbers(produce); numbers; step()) numbers();
}

using OldNumbers = boost::coroutines::asymmetric_coroutine<int>;

[[gnu::noinline]] void produce_the_old_way(OldNumbers::push_type& yield) {
  for (int round = 0; round < 6; ++round) {
    yield(round);
    step();
  }
}

[[gnu::noinline]] void consume_the_old_way() {
  for (OldNumbers::pull_type numbers(produce_the_old_way); numbers; step()) numbers();
}

[[gnu::noinline]] void first_fiber() {
  for (int round = 0; round < 5; ++round) {
    boost::this_fiber::yield();
    step();
  }
}

[[gnu::noinline]] void second_fiber() {
  for (int round = 0; round < 7; ++round) {
    boost::this_fiber::yield();
    step();
  }
}

[[gnu::noinline]] void join_fibers() {
  boost::fibers::fiber first(first_fiber);
  boost::fibers::fiber second(second_fiber);
  first.join();
  step();
  second.join();
  step();
}

int main() {
  switch_contexts();
  consume();
  consume_the_old_way();
  join_fibers();
  step();
}
