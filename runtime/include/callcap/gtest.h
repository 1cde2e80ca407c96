// Gives each GoogleTest test a row. Include it in any one file of the program. See docs/suites.md.
#ifndef CALLCAP_GTEST_H
#define CALLCAP_GTEST_H

#include <gtest/gtest.h>
#include <stdio.h>

#include "case.h"

#ifndef CALLCAP_DISABLE
#define CALLCAP_UNSEEN __attribute__((no_instrument_function))

namespace callcap_gtest {

class Listener : public testing::EmptyTestEventListener {
 public:
  CALLCAP_UNSEEN static bool install() {
    static Listener* const listener = []() CALLCAP_UNSEEN {
      auto* added = new Listener;
      testing::UnitTest::GetInstance()->listeners().Append(added);
      return added;
    }();
    return listener != nullptr;
  }

 private:
  CALLCAP_UNSEEN static void begin(const char* suite, const char* test) {
    char name[512];
    snprintf(name, sizeof name, "%s.%s", suite, test);
    callcap_case_begin(name);
  }

  CALLCAP_UNSEEN void OnEnvironmentsSetUpStart(const testing::UnitTest& /*all*/) override {
    callcap_case_begin("(global set-up)");
  }
  CALLCAP_UNSEEN void OnEnvironmentsSetUpEnd(const testing::UnitTest& /*all*/) override {
    callcap_case_end();
  }
  CALLCAP_UNSEEN void OnTestSuiteStart(const testing::TestSuite& suite) override {
    begin(suite.name(), "(set-up)");
  }
  CALLCAP_UNSEEN void OnTestStart(const testing::TestInfo& test) override {
    begin(test.test_suite_name(), test.name());
    callcap_case_count(1);
  }
  // A test that stops early has not become faster, so it gets another row.
  CALLCAP_UNSEEN void OnTestEnd(const testing::TestInfo& test) override {
    char name[512];
    snprintf(name, sizeof name, "%s.%s (skipped)", test.test_suite_name(), test.name());
    if (test.result()->Skipped()) callcap_case_name(name);
    callcap_case_end();
  }
};

__attribute__((unused)) static const bool is_installed = Listener::install();

}  // namespace callcap_gtest

#undef CALLCAP_UNSEEN
#endif
#endif
