#pragma once

#include <memory>

namespace callcap {

// A value that most of its owners lack, so that they pay for one pointer only. Where it is absent,
// it reads as a default T.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(const Boxed& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(const Boxed& other) { return *this = Boxed(other); }
  Boxed& operator=(Boxed&&) noexcept = default;
  ~Boxed() = default;

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return value_ ? *value_ : kAbsent; }
  const T* operator->() const { return &**this; }

  // Makes it present.
  T& edit() {
    if (!value_) value_ = std::make_unique<T>();
    return *value_;
  }

  Boxed& operator+=(const Boxed& other) {
    if (other) edit() += *other;
    return *this;
  }

  void serialize(auto& archive) { archive(value_); }

 private:
  static inline const T kAbsent{};
  std::unique_ptr<T> value_;
};

}  // namespace callcap
