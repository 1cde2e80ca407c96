// perflog.h.
#include <stdio_ext.h>
#include <sys/uio.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "common/base/utf8.h"
#include "perflog.h"
#include "runtime/base/warn.h"
#include "runtime/core/process.h"
#include "runtime/core/rings.h"
#include "runtime/core/threads.h"
#include "runtime/measures/named_values.h"
#include "runtime/measures/output.h"

const wchar_t* const wszUnitOfMeasureDescr[MAX_UNITS_OF_MEASURE] = {
    L"", L"sec", L"Bytes", L"KBytes", L"KBytes/sec", L"cycles"};
const wchar_t* const wszIDirection[MAX_UNITS_OF_MEASURE] = {L"false", L"false", L"false",
                                                            L"false", L"true",  L"false"};

namespace callcap::runtime {
namespace {

using Type = LogType;

constexpr const char* kUnits[MAX_UNITS_OF_MEASURE] = {"",       "sec",        "Bytes",
                                                      "KBytes", "KBytes/sec", "cycles"};
constexpr uint32_t kValuesKept = 4096;

enum class State : uint8_t { kUnread, kOn, kOff };
enum class FileFormat : uint8_t { kNone, kCsv, kDBase };

constinit State state = State::kUnread;
constinit FileFormat file_format = FileFormat::kNone;

struct Outputs {
  const void* lock;
  bool has_open_line;
  OutputFile file;
};

struct Utf8 {
  char text[PRINT_STR_LEN] = "";

  explicit Utf8(const char* narrow) {
    if (narrow != nullptr) std::memcpy(text, narrow, utf8_prefix_length(narrow, sizeof text - 1));
  }
  explicit Utf8(const wchar_t* wide) {
    if (wide != nullptr) encode_utf8(wide, text, sizeof text - 1);
  }

  // Turns control characters, and the given ones, into '_'.
  [[nodiscard]] Utf8 without(const char* separators) const {
    Utf8 result("");
    char* out = result.text;
    for (const char* in = text; *in != '\0'; ++in) {
      const auto byte = static_cast<unsigned char>(*in);
      const bool is_c1 = byte == 0xc2 && static_cast<unsigned char>(in[1]) >= 0x80 &&
                         static_cast<unsigned char>(in[1]) <= 0x9f;
      *out++ = is_c1 || byte < ' ' || byte == 0x7f || std::strchr(separators, byte) != nullptr
                   ? '_'
                   : *in;
      if (is_c1) ++in;
    }
    return result;
  }
};

struct Call {
  Utf8 name;
  Utf8 description;
  bool has_description;
  UnitOfMeasure unit;
  Type type;
  uint64_t bits;
  double value;

  void format_value(int digits, char (&text)[32]) const {
    if (type == Type::kReal) std::snprintf(text, sizeof text, "%.*g", digits, value);
    if (type == Type::kSigned)
      std::snprintf(text, sizeof text, "%lld", static_cast<long long>(bits));
    if (type == Type::kUnsigned)
      std::snprintf(text, sizeof text, "%llu", static_cast<unsigned long long>(bits));
  }
};

template <class Use>
void with_outputs(Use use) {
  own_thread();
  auto& outputs = per_process<Outputs>();
  if (const ShortLock lock(outputs.lock); lock) use(outputs);
}

void print_pretty(const Call& call) {
  char value[32];
  call.format_value(3, value);
  char line[2 * PRINT_STR_LEN + 64];
  const int length = std::snprintf(line, sizeof line, "%-30s%12s %s%s%s%s\n", call.name.text, value,
                                   kUnits[call.unit], call.has_description ? " (" : "",
                                   call.description.text, call.has_description ? ")" : "");
  const iovec whole{line, static_cast<size_t>(length)};
  flockfile(stdout);
  // The first write to a stream allocates its buffer. Until then nothing can be waiting in it.
  if (__fbufsize(stdout) == 0) {
    write_without_signals(fileno(stdout), &whole, 1);
  } else {
    std::fwrite(line, 1, whole.iov_len, stdout);
  }
  funlockfile(stdout);
}

void print_to_file(const Call& call, Outputs& outputs) {
  OutputFile& file = outputs.file;
  if (!file.is_named()) {
    const char* path = secure_getenv("CALLCAP_PERF_FILE");
    file.name(path != nullptr && *path != '\0' ? path : "PerfData.dat",
              OutputFile::Opening::kAppend);
  }
  char value[32];
  call.format_value(15, value);
  const Utf8 name = call.name.without(";=");
  const Utf8 description = call.has_description ? call.description.without("") : Utf8("None");
  const char* direction = call.unit == KBYTES_PER_SEC ? "true" : "false";
  if (file_format == FileFormat::kCsv) {
    const bool is_child = sys::pid() != config.first_pid;
    if (is_child && !outputs.has_open_line && file.ends_in_open_line()) file.print("\n");
    outputs.has_open_line = true;
    // At a quote, a spreadsheet would read on to the next one.
    file.print("%s%s;%s;", *name.text == '"' ? "'" : formula_guard(name.text), name.text, value);
    // A forked child holds its line back, so that it does not end up inside its parent's.
    if (is_child) return;
  } else if (std::strcmp(name.text, "ExecTime") == 0) {
    file.print("ExecTime=%s\nExecUnit=%s\nExecUnitDescr=%s\nExecIDirection=%s\n", value,
               kUnits[call.unit], description.text, direction);
  } else {
    file.print("%s=%s\n%s Unit=%s\n%s Descr=%s\n%s Unit Descr=None\n%s IDirection=%s\n", name.text,
               value, name.text, kUnits[call.unit], name.text, description.text, name.text,
               name.text, direction);
  }
  file.flush();
}

void add_to_recording(const Call& call) {
  Name* name = intern_name({.source = MeasureSource::kPerfLog,
                            .owner = &kUnits[call.unit],
                            .name = call.name.text,
                            .description = call.description.text,
                            .unit = kUnits[call.unit],
                            .higher_is_better = call.unit == KBYTES_PER_SEC});
  Series* series = name != nullptr ? series_of(*name) : nullptr;
  Thread* thread = own_thread();
  if (series == nullptr || thread == nullptr) return;
  ++series->record->current.count;
  add_sample(series->record->current, call.value);
  append<format::LogEntry>(*thread, format::kValueLog, kValuesKept, [&](format::LogEntry& entry) {
    entry = {.time_ns = now_ns(),
             .value = call.bits,
             .measure = place_of(series->record),
             .tid = thread->tid,
             .id = 0,
             .type = call.type,
             .has_value = 1,
             .stamp = 0};
  });
}

void log(const Call& call) {
  const PlainOutput plain;
  print_pretty(call);
  with_outputs([&](Outputs& outputs) {
    add_to_recording(call);
    if (file_format != FileFormat::kNone) print_to_file(call, outputs);
  });
}

template <class Char, class Value>
void log(const Char* name, Value value, UnitOfMeasure unit, const Char* description) {
  if (PerfLog::PerfLoggingEnabled() == 0 || name == nullptr ||
      std::bit_cast<unsigned>(unit) >= MAX_UNITS_OF_MEASURE)
    return;
  Call call{Utf8(name), Utf8(description),         description != nullptr, unit, Type::kReal,
            0,          static_cast<double>(value)};
  if constexpr (std::is_floating_point_v<Value>) {
    call.bits = std::bit_cast<uint64_t>(value);
  } else {
    call.type = std::is_signed_v<Value> ? Type::kSigned : Type::kUnsigned;
    call.bits = static_cast<uint64_t>(value);
  }
  log(call);
}

}  // namespace
}  // namespace callcap::runtime

using namespace callcap;
using namespace callcap::runtime;

void PerfLog::PerfLogInitialize() noexcept {
  if (load(state) != State::kUnread) return;
  const char* enabled = std::getenv("PERF_OUTPUT");
  const char* wanted = std::getenv("PerfOutput");
  const bool on = enabled != nullptr && *enabled != '\0';
  if (on && wanted != nullptr && std::strcmp(wanted, "CSV") == 0)
    store(file_format, FileFormat::kCsv);
  if (on && wanted != nullptr && std::strcmp(wanted, "DBase") == 0)
    store(file_format, FileFormat::kDBase);
  if (on) run_at_exit(PerfLogDone);
  replace(state, State::kUnread, on ? State::kOn : State::kOff);
}

void PerfLog::PerfLogDone() noexcept {
  if (exchange(state, State::kOff) != State::kOn || file_format == FileFormat::kNone) return;
  const PlainOutput plain;
  with_outputs([](Outputs& outputs) {
    if (exchange(outputs.has_open_line, false)) outputs.file.print("\n");
    outputs.file.flush();
  });
}

int PerfLog::PerfLoggingEnabled() noexcept {
  PerfLogInitialize();
  return load(state) == State::kOn ? 1 : 0;
}

bool PerfLog::PerfAutomationFormat() noexcept {
  PerfLogInitialize();
  return load(file_format) == FileFormat::kDBase;
}

bool PerfLog::CommaSeparatedFormat() noexcept {
  PerfLogInitialize();
  return load(file_format) == FileFormat::kCsv;
}

#define DEFINE_LOG(Char, Value)                                         \
  void PerfLog::Log(const Char* wszName, Value val, UnitOfMeasure unit, \
                    const Char* wszDescr) noexcept {                    \
    runtime::log(wszName, val, unit, wszDescr);                         \
  }
CALLCAP_PERFLOG_OVERLOADS(DEFINE_LOG)
