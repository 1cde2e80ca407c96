#include "runtime/measures/output.h"

#include <pthread.h>
#include <sys/uio.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "common/base/sys.h"
#include "runtime/base/warn.h"

namespace callcap::runtime {

// glibc's "C" locale is a static object, so this allocates nothing.
PlainOutput::PlainOutput()
    : errno_(errno), locale_(uselocale(newlocale(LC_ALL_MASK, "C", nullptr))) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

PlainOutput::~PlainOutput() {
  pthread_setcancelstate(cancel_state_, nullptr);
  uselocale(locale_);
  errno = errno_;
}

const char* formula_guard(const char* text) {
  return *text != '\0' && std::strchr("=+-@\t\r", *text) != nullptr ? "'" : "";
}

void OutputFile::name(const char* name, Opening opening) {
  char directory[sizeof path_ / 2];
  if (*name != '/' && sys::call(SYS_getcwd, directory, sizeof directory) > 0)
    path_ << directory << '/';
  path_ << name;
  replaces_ = opening == Opening::kReplace;
}

void OutputFile::print(const char* format, ...) {
  if (!failed_ && buffer_.make() == nullptr) fail(ENOMEM);
  if (failed_) return;
  if (kBufferSize - size_ < kLongestPrint) flush();
  va_list arguments;
  va_start(arguments, format);
  const int length =
      std::vsnprintf(buffer_.get()->data() + size_, kLongestPrint, format, arguments);
  va_end(arguments);
  if (length > 0 && static_cast<size_t>(length) < kLongestPrint)
    size_ += static_cast<size_t>(length);
}

void OutputFile::flush() {
  const size_t size = size_;
  size_ = 0;
  if (failed_ || size == 0) return;
  const sys::File file(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | (replaces_ ? O_TRUNC : 0),
                       0666);
  replaces_ = false;
  long result = -file.error();
  for (size_t done = 0; result >= 0 && done < size; done += static_cast<size_t>(result)) {
    const iovec rest{buffer_.get()->data() + done, size - done};
    result = write_without_signals(file.fd(), &rest, 1);
  }
  if (result < 0) fail(static_cast<int>(-result));
}

void OutputFile::fail(int error) {
  failed_ = true;
  Warning warning;
  warn(warning << "cannot write " << path_.c_str() << ": " << strerrordesc_np(error));
}

bool OutputFile::ends_in_open_line() const {
  const sys::File file(path_.c_str(), O_RDONLY);
  char last = '\n';
  if (sys::call(SYS_lseek, file.fd(), -1, SEEK_END) >= 0) file.read(&last, 1);
  return last != '\n';
}

}  // namespace callcap::runtime
