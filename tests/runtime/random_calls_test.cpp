// Random calls, unwinding and switch flips, against a model that has neither tree nor fast path.
#include <rapidcheck.h>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

// Turns random orders into a valid script for tests/programs/scripted.cpp, and counts its calls.
class Model {
 public:
  void obey(char order) {
    if (order >= 'a' && order <= 'e') {
      if (stack_.size() > 200) return;
      if (is_recording()) ++calls[stack_.back() + ';' + order];
      stack_.emplace_back(1, order);
    } else if (order == '.' || std::isdigit(order) != 0) {
      const size_t frames = order == '.' ? 1 : (order - '1') % 3 + 1;
      if (frames >= stack_.size()) return;
      stack_.resize(stack_.size() - frames);
    } else {
      Level& level = std::isupper(order) != 0 ? thread_ : process_;
      const int action = std::tolower(order);
      started_ |= action == 's';
      level.on = action == 's' || (level.on && action != 'x');
      level.suspended += (action == 'u' ? 1 : 0) - (action == 'r' ? 1 : 0);
    }
    script += order;
  }

  void return_to(size_t depth) {
    while (stack_.size() > depth) obey('.');
  }
  [[nodiscard]] size_t depth() const { return stack_.size(); }

  std::string script;
  Counts calls;  // By "caller;callee".

 private:
  struct Level {
    bool on = true;
    int suspended = 0;
  };

  [[nodiscard]] bool is_recording() const {
    return started_ && thread_.on && process_.on && thread_.suspended <= 0 &&
           process_.suspended <= 0;
  }

  Lines stack_{"main"};
  Level thread_;
  Level process_;
  bool started_ = false;
};

// Stretches are repeated, so that paths turn hot, stopped or recording, before the next flips.
Model random_model() {
  const auto orders_from = [](const std::string& alphabet) {
    return rc::gen::container<std::string>(rc::gen::elementOf(alphabet));
  };
  Model model;
  for (int stretch = *rc::gen::inRange(1, 12); stretch > 0; --stretch) {
    for (const char order : *rc::gen::scale(0.1, orders_from("abc.SSssXxURRur"))) model.obey(order);
    const std::string body = *orders_from(*rc::gen::element<std::string>(
        "abcde....", "ab..", "abcdeabcde....123456", "abcabc.....SXSURs"));
    const size_t depth = model.depth();
    for (int round = *rc::gen::element(1, 70, 150, 1100); round > 0; --round) {
      for (const char order : body) model.obey(order);
      model.return_to(depth);
    }
  }
  return model;
}

Counts by_caller_and_callee(const Counts& paths) {
  Counts pairs;
  for (const auto& [path, count] : paths) {
    const Lines frames = split(path, ';');
    pairs[frames.at(frames.size() - 2) + ';' + frames.back()] += count;
  }
  return pairs;
}

ON_BOTH_TARGETS(Property);

TEST_P(Property, CountsPerCallerMatchTheModel) {
  setenv("RC_PARAMS", "seed=1 max_success=60 max_size=40 noshrink=1", 0);
  build_program("scripted.cpp", GetParam());
  EXPECT_TRUE(rc::check([&] {
    const Model model = random_model();
    write("script", model.script);
    record("--mode " + *rc::gen::element<std::string>("adaptive", "counts", "exact"), "<script");
    RC_ASSERT(by_caller_and_callee(calls()) == model.calls);
  }));
}

}  // namespace
}  // namespace callcap::test
