// Damaged recordings. scripts/fuzz searches for more cases than these.
#include <random>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Damage : public Sandbox {
 protected:
  Damage() {
    build_program("growing.c");
    record("", "2 3000 4");
    process_ = split(ok("ls rec/*.process")).at(0);
    name_ = process_.substr(4);
    bytes_ = read(process_);
  }

  // Exit 2 or a warning, and either way the file's name.
  void expect_complaint(const std::string& file, const std::string& cause) const {
    const Result result = run("callcap report rec --width 500");
    ASSERT_THAT(result.status, ::testing::AnyOf(0, 2));
    EXPECT_THAT(result.status == 0 ? result.out : result.err,
                AllOf(HasSubstr(file), HasSubstr(cause)));
  }

  std::string process_;
  std::string name_;
  std::string bytes_;
};

TEST_F(Damage, CutShort) {
  for (const size_t size : {size_t{7}, size_t{100}, size_t{1100}, bytes_.size() / 2}) {
    write(process_, bytes_.substr(0, size));
    expect_complaint(name_, "cut short");
  }
  EXPECT_GT(by_function(calls())["step"], 0) << "the readable part is reported";
  write(process_, "");
  expect_complaint(name_, "empty");
}

TEST_F(Damage, ANewerVersion) {
  bytes_[8] = 99;
  write(process_, bytes_);
  expect_complaint(name_, "version 99");
}

TEST_F(Damage, AMissingFile) {
  ok("mv rec/control aside");
  expect_complaint("control", "No such file");
  ok("mv aside rec/control; mv rec/*.process aside");
  expect_complaint(".process", "lacks");
}

TEST_F(Damage, ALineCounterThatNoRunCouldReachGivesNoWork) {
  build_c(
      "volatile int rounds = 0x123456;\n"
      "int main(void) { for (int i = 0; i < rounds; i++) {} return 0; }",
      "-O0 --callcap-lines");
  record("--mode counts");
  const std::string process = split(ok("ls rec/*.process")).at(0);
  std::string bytes = read(process);
  const std::string rounds("\x56\x34\x12\0\0\0\0\0", 8);
  ASSERT_THAT(bytes, HasSubstr(rounds));
  for (size_t counter = 0; (counter = bytes.find(rounds)) != std::string::npos;)
    bytes[counter + 7] = 0x30;
  write(process, bytes);
  EXPECT_THAT(report("--width 500"),
              AllOf(HasSubstr(process.substr(4)), HasSubstr("a line counter is damaged"),
                    Not(HasSubstr("without --callcap-lines"))));
  EXPECT_THAT(folded("work"), IsEmpty());
  EXPECT_EQ(run("callcap diff rec rec --fail-on 'work > +10%'").status, 2);
}

TEST_F(Damage, AnyChangedByte) {
  std::mt19937 random(1);
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    std::string changed = bytes_;
    changed[random() % (round % 2 == 0 ? 4096 : bytes_.size() / 2)] ^=
        static_cast<char>(1 + random() % 255);
    write(process_, changed);
    expect_complaint(name_, "");
  }
}

}  // namespace
}  // namespace callcap::test
