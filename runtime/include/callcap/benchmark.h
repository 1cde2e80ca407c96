// Gives each Google Benchmark a row, with only its timed loop. Include it in place of
// <benchmark/benchmark.h>. See docs/suites.md.
#ifndef CALLCAP_BENCHMARK_H
#define CALLCAP_BENCHMARK_H

#ifdef CALLCAP_DISABLE
#include <benchmark/benchmark.h>
#else
#ifdef BENCHMARK_BENCHMARK_H_
#error "include <callcap/benchmark.h> in place of <benchmark/benchmark.h>, or before it"
#endif

// The library tells nobody when its timer runs, so these four members get other names and bodies.
#define StartKeepRunning callcap_start
#define FinishKeepRunning callcap_finish
#define PauseTiming callcap_pause
#define ResumeTiming callcap_resume
#include <benchmark/benchmark.h>
#undef StartKeepRunning
#undef FinishKeepRunning

#include <cecap.h>
#include <pthread.h>
#include <stdio.h>

#include "case.h"

#define CALLCAP_UNSEEN __attribute__((no_instrument_function))
#define CALLCAP_APART extern "C" inline __attribute__((no_instrument_function, noinline))

namespace callcap_benchmark {

void start(benchmark::State*) __asm__("_ZN9benchmark5State16StartKeepRunningEv");
void finish(benchmark::State*) __asm__("_ZN9benchmark5State17FinishKeepRunningEv");
void pause(benchmark::State*) __asm__("_ZN9benchmark5State11PauseTimingEv");
void resume(benchmark::State*) __asm__("_ZN9benchmark5State12ResumeTimingEv");

// The process records while the timer of any thread runs.
struct Timers {
  pthread_mutex_t mutex;
  int running;
  bool have_run;
  bool has_reporter;
  bool has_warned;

  CALLCAP_UNSEEN static Timers& get() {
    static Timers timers = {PTHREAD_MUTEX_INITIALIZER, 0, false, false, false};
    return timers;
  }

  CALLCAP_UNSEEN void add(int step) {
    pthread_mutex_lock(&mutex);
    if (has_reporter && running == 0 && step > 0) ResumeCAPAll();
    if (has_reporter && running > 0 && running + step <= 0) SuspendCAPAll();
    running = running + step > 0 ? running + step : 0;
    have_run = true;
    if (!has_reporter && !has_warned)
      fputs("callcap: benchmarks get no rows; use BENCHMARK_MAIN() in place of benchmark_main\n",
            stderr);
    has_warned = has_warned || !has_reporter;
    pthread_mutex_unlock(&mutex);
  }
};

// Other threads' timers may run on meanwhile.
CALLCAP_UNSEEN inline void set_paused(bool wanted) {
  static thread_local bool is_paused = false;
  if (wanted != is_paused) wanted ? SuspendCAP() : ResumeCAP();
  is_paused = wanted;
}

CALLCAP_APART void callcap_benchmark_start(benchmark::State* state) {
  set_paused(false);
  start(state);
  Timers::get().add(1);
}
CALLCAP_APART void callcap_benchmark_finish(benchmark::State* state) {
  Timers::get().add(-1);
  finish(state);
  callcap_case_count(static_cast<unsigned long long>(state->iterations()));
}
CALLCAP_APART void callcap_benchmark_pause(benchmark::State* state) {
  set_paused(true);
  Timers::get().add(-1);
  pause(state);
}
CALLCAP_APART void callcap_benchmark_resume(benchmark::State* state) {
  resume(state);
  Timers::get().add(1);
  set_paused(false);
}

// A benchmark's name is told only after it has run.
class Reporter : public benchmark::BenchmarkReporter {
 public:
  CALLCAP_UNSEEN explicit Reporter(BenchmarkReporter* display)
      : display_(display != nullptr ? display : benchmark::CreateDefaultDisplayReporter()) {
    SetOutputStream(&display_->GetOutputStream());
    SetErrorStream(&display_->GetErrorStream());
    SuspendCAPAll();
    Timers::get().has_reporter = true;
    callcap_case_begin(nullptr);
  }
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  CALLCAP_UNSEEN ~Reporter() override {
    callcap_case_end();
    Timers::get().has_reporter = false;
    ResumeCAPAll();
  }

  CALLCAP_UNSEEN bool ReportContext(const Context& context) override {
    return display_->ReportContext(context);
  }
  CALLCAP_UNSEEN void Finalize() override { display_->Finalize(); }

  CALLCAP_UNSEEN void ReportRuns(const std::vector<Run>& runs) override {
    display_->ReportRuns(runs);
    if (runs.empty()) return;
    Timers& timers = Timers::get();
    const std::string name = runs[0].run_name.str();
    if (!timers.have_run && runs[0].run_type == Run::RT_Iteration && runs[0].iterations > 0)
      fprintf(stderr, "callcap: %s gets no row; its file must include <callcap/benchmark.h>\n",
              name.c_str());
    timers.add(-timers.running);  // A loop may have been left by an error.
    timers.have_run = false;
    callcap_case_name(name.c_str());
    callcap_case_begin(nullptr);
  }

 private:
  BenchmarkReporter* display_;
};

}  // namespace callcap_benchmark

namespace benchmark {

#define CALLCAP_MEMBER(name)                                           \
  inline __attribute__((always_inline)) void State::callcap_##name() { \
    callcap_benchmark::callcap_benchmark_##name(this);                 \
  }
CALLCAP_MEMBER(start)
CALLCAP_MEMBER(finish)
CALLCAP_MEMBER(pause)
CALLCAP_MEMBER(resume)
#undef CALLCAP_MEMBER

template <class... Rest>
CALLCAP_UNSEEN size_t callcap_run(BenchmarkReporter* display = nullptr, Rest... rest) {
  callcap_benchmark::Reporter reporter(display);
  return RunSpecifiedBenchmarks(&reporter, rest...);
}
CALLCAP_UNSEEN inline size_t callcap_run(const std::string& spec) {
  return callcap_run(nullptr, spec);
}

}  // namespace benchmark

#define RunSpecifiedBenchmarks callcap_run
#undef CALLCAP_UNSEEN
#undef CALLCAP_APART
#endif
#endif
