// Times a typical call of each common function of libc, libm and libstdc++, in units of work.
// Functions that cost alike share a line. Those whose cost is mostly their input's have none.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

namespace {

// About what compiled code reaches.
constexpr double kWorkPerCycle = 2;

template <class T>
T opaque(T value) {
  asm volatile("" : "+m"(value) : : "memory");
  return value;
}

// The quickest batch is the one that nothing disturbed.
template <class Statement>
double least_ns(Statement statement) {
  using Clock = std::chrono::steady_clock;
  double least = INFINITY;
  for (const auto end = Clock::now() + std::chrono::milliseconds(100); Clock::now() < end;) {
    constexpr int kBatch = 200;
    const auto start = Clock::now();
    for (int round = 0; round < kBatch; ++round) statement();
    least = std::min(
        least, std::chrono::duration<double, std::nano>(Clock::now() - start).count() / kBatch);
  }
  return least;
}

// A multiplication takes three cycles, and each waits for the one before.
double cycle_ns() {
  constexpr int kSteps = 100;
  static unsigned long value = 3;
  return least_ns([] {
           unsigned long product = value;
           for (int step = 0; step < kSteps; ++step) {
             product *= product;
             asm volatile("" : "+r"(product));
           }
           value = product;
         }) /
         (3 * kSteps);
}

// The statement makes so many calls. The first line that matches a symbol holds.
template <class Statement>
void print_price(const char* symbols, int calls, Statement statement) {
  static const double kCycleNs = cycle_ns();
  const double work = std::max(least_ns(statement) / calls / kCycleNs * kWorkPerCycle, 4.0);
  const double step = std::pow(10, std::max(std::floor(std::log10(work)) - 1, 0.0));
  std::printf("{\"%s\", %.0f},\n", symbols, std::round(work / step) * step);
}

#define PRICE(symbols, calls, ...) print_price(symbols, calls, [&] { __VA_ARGS__; })

char text[256] = "a line of some twenty-nine bytes";
char room[256];

void price_memory_and_text() {
  void* blocks[16];
  PRICE(
      "malloc calloc realloc reallocarray free posix_memalign aligned_alloc memalign strdup "
      "strndup _Zn[wa]* _Zd[la]Pv*",
      32, for (void*& block : blocks) block = std::malloc(opaque(48));
      for (void* block : blocks) std::free(block));
  PRICE(
      "memcpy mempcpy memmove memset bzero explicit_bzero memcmp bcmp memchr memrchr rawmemchr "
      "strlen strnlen strchr strchrnul strrchr strcmp strncmp strcpy stpcpy strncpy stpncpy strcat "
      "strncat",
      1, opaque(std::memmove(room, text, opaque(7))));
  PRICE(
      "strspn strcspn strpbrk strstr strcasestr memmem strcoll strcasecmp strncasecmp strtok "
      "strtok_r strsep",
      1, opaque(std::strcspn(opaque(text), "nt")));
  PRICE(
      "errno_location ctype_*_loc toupper tolower isalnum isalpha isblank iscntrl isdigit isgraph "
      "islower isprint ispunct isspace isupper isxdigit abs labs hton? ntoh? pthread_self "
      "pthread_getspecific tls_get_addr localeconv malloc_usable_size cxa_guard_* cxa_atexit "
      "atexit ferror feof fileno clearerr",
      1, opaque(opaque(&toupper)('a')));
  PRICE("atoi atol atoll strtol strtoul strtoll strtoull strtoimax strtoumax", 1,
        opaque(std::strtol("123456", nullptr, 10)));
  PRICE("atof strtod strtof strtold", 1, opaque(std::strtod("1234.5678", nullptr)));
  PRICE("rand random rand_r ?rand48 srand srandom", 1, opaque(random()));
  clearenv();
  for (int number = 0; number < 40; ++number)
    setenv(("NAME" + std::to_string(number)).c_str(), "1", 1);
  PRICE("getenv secure_getenv", 1, opaque(std::getenv("MISSING")));
}

void price_streams() {
  FILE* null = std::fopen("/dev/null", "we");
  FILE* zero = std::fopen("/dev/zero", "re");
  if (null == nullptr || zero == nullptr) std::abort();
  int number = 0;
  PRICE("printf [fsdv]printf v[fsd]printf snprintf vsnprintf asprintf vasprintf", 1,
        std::snprintf(room, sizeof room, "%s: %d", "name", opaque(12345)));
  PRICE("scanf [fsv]scanf v[fs]scanf", 1, std::sscanf("12 34", "%d %d", &number, &number));
  PRICE("fputc putc putchar fgetc getc getchar ungetc flockfile funlockfile", 1,
        std::fputc('a', null));
  PRICE("ftell ftello _ZNS[io]5tell* fwrite fputs puts fread fgets getline getdelim", 1,
        opaque(std::fread(room, 1, opaque(30), zero)));
  PRICE("fflush fseek fseeko rewind setvbuf _ZNSo5flushEv _ZSt4endl* _ZSt5flush* _ZNS[io]5seek*", 1,
        std::fputc('a', null);
        std::fflush(null));
  std::ofstream out("/dev/null");
  PRICE("_ZNSo9_M_insertI[de]E* _ZNSolsE[fde] _ZNSi10_M_extractI[fde]E*", 1,
        out << opaque(1234.5678));
  PRICE("_ZNSo9_M_insert* _ZNSolsE* _ZNSi10_M_extract* _ZNSirsE* _ZStrsIc* _ZSt7getline*", 1,
        out << opaque(123456L));
  PRICE(
      "_ZSt16__ostream_insert* _ZStlsI* _ZNSo3putEc _ZNSo5write* _ZNSi3get* _ZNSi4peek* "
      "_ZNSi4read* _ZNSi7putback* _ZNSi5unget*",
      1, out << "some words");
  PRICE("_ZNSt7__cxx111[89]basic_*stringstream* _ZNSt9basic_iosI*4init*", 1,
        const std::ostringstream stream;
        opaque(&stream));
  PRICE(
      "_ZNSt6locale[CDa]* _ZNSt8ios_base[CD]* _ZNKSt5ctypeIcE13_M_widen_init* "
      "_ZNSt9basic_iosI*5clear* _ZSt9use_facet*",
      2, const std::locale copy;
      opaque(&copy));
  std::fclose(null);
  std::fclose(zero);
}

struct Base {
  virtual ~Base() = default;
};
struct Derived : Base {};
struct Final : Derived {};

[[gnu::noinline]] void throw_through(int frames) {
  [[maybe_unused]] const std::string needs_cleaning(opaque("text"));
  if (frames == 0) throw std::runtime_error("failed");
  throw_through(frames - 1);
}

void price_cxx() {
  std::string word;
  PRICE(
      "_ZNSt7__cxx1112basic_string* _ZNKSt7__cxx1112basic_string* _ZSt11_Hash_bytes* "
      "_ZNKSt8__detail20_Prime_rehash_policy*",
      1, word.assign(text, opaque(7)));
  std::set<long> numbers;
  for (long number = 0; number < 1000; ++number) numbers.insert(number);
  PRICE("_ZSt18_Rb_tree_* _ZNSt8__detail15_List_node_base*", 1000,
        for (const long number : numbers) opaque(number));
  PRICE("_ZSt2[89]_Rb_tree_*", 3,
        numbers.insert(numbers.end(), numbers.extract(std::prev(numbers.end()))));
  Final object;
  PRICE("dynamic_cast", 1, opaque(dynamic_cast<Derived*>(opaque<Base*>(&object))));
  PRICE(
      "cxa_throw cxa_rethrow _ZSt*__throw_* _ZSt17rethrow_exception*", 1,
      try { throw_through(opaque(0)); } catch (const std::exception& error) { opaque(&error); });
  PRICE(
      "cxa_allocate_exception cxa_free_exception cxa_begin_catch cxa_end_catch _ZNSt9exceptionD* "
      "_ZNSt1[1-6]*_error[CD]* setjmp _setjmp longjmp _longjmp",
      2, const std::runtime_error error("failed");
      opaque(&error));
}

void price_math() {
  PRICE(
      "sqrt sqrt[fl] floor floor[fl] ceil ceil[fl] trunc trunc[fl] round round[fl] lround "
      "lround[fl] llround llround[fl] rint rint[fl] lrint lrint[fl] llrint llrint[fl] nearbyint "
      "nearbyint[fl] fabs fabs[fl] fmin fmin[fl] fmax fmax[fl] frexp frexp[fl] ldexp ldexp[fl] "
      "modf modf[fl] scalbn scalbn[fl]",
      1, opaque(std::round(opaque(1.7))));
  PRICE(
      "exp exp[fl2] exp2[fl] exp10 exp10[fl] expm1 expm1[fl] log log[fl2] log2[fl] log1[0p] "
      "log1[0p][fl]",
      1, opaque(std::log(opaque(1.7))));
  PRICE(
      "sin sin[fl] cos cos[fl] tan tan[fl] sincos sincos[fl] a[sct][ioa][ns] a[sct][ioa][ns][fl] "
      "atan2 atan2[fl] [sct][ioa][ns]h [sct][ioa][ns]h[fl] hypot hypot[fl] cbrt cbrt[fl] erf "
      "erf[cfl]",
      1, opaque(std::sin(opaque(1.7))));
  PRICE("pow pow[fl] fmod fmod[fl] remainder remainder[fl]", 1,
        opaque(std::pow(opaque(1.7), opaque(2.3))));
}

void price_system() {
  timespec now{};
  tm date{};
  PRICE("clock_gettime gettimeofday time _ZNSt6chrono3_V212*_clock3nowEv", 1,
        clock_gettime(CLOCK_MONOTONIC, &now));
  PRICE("gmtime gmtime_r localtime_r timegm strftime", 2,
        std::strftime(room, sizeof room, "%F %T", gmtime_r(&now.tv_sec, &date)));
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_t thread{};
  // Locks are cheaper until a process has had a second thread.
  PRICE("pthread_create pthread_join _ZNSt6thread15_M_start_thread* _ZNSt6thread4joinEv", 2,
        pthread_create(
            &thread, nullptr, [](void* none) { return none; }, nullptr);
        pthread_join(thread, nullptr));
  PRICE("pthread_mutex_* pthread_rwlock_* pthread_spin_* pthread_once pthread_setspecific", 2,
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex));
  PRICE(
      "getpid getppid gettid get[ug]id gete[ug]id umask lseek fcntl sigprocmask pthread_sigmask "
      "sigaction signal sched_yield isatty ioctl syscall dup dup2 getsockopt setsockopt",
      1, opaque(getppid()));
  rusage usage{};
  PRICE("getrusage clock times uname sysinfo getcwd getrlimit getrandom fstat fxstat", 1,
        getrusage(RUSAGE_SELF, &usage));
  FILE* temporary = std::tmpfile();
  if (temporary == nullptr) std::abort();
  const int file = fileno(temporary);
  PRICE("read pread readv write pwrite writev", 2, opaque(pwrite(file, room, 100, 0));
        opaque(pread(file, room, 100, 0)));
  struct stat about{};
  PRICE(
      "stat lstat xstat lxstat fstatat statx access faccessat readlink chdir localtime mktime "
      "tzset",
      1, stat("/usr/lib/os-release", &about));
  PRICE(
      "open openat creat close fopen fdopen fclose opendir closedir pipe pipe2 socket "
      "_ZNSt13basic_filebufI*4open* _ZNSt13basic_filebufI*5close* _ZNSt1[34]basic_*fstreamI*",
      2, close(open("/usr/lib/os-release", O_RDONLY | O_CLOEXEC)));
  PRICE("mmap munmap mremap mprotect madvise", 2,
        munmap(mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               4096));
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  PRICE("send sendto sendmsg recv recvfrom recvmsg", 2, send(ends[0], room, 100, 0);
        recv(ends[1], room, 100, 0));
  pollfd wanted{ends[0], POLLIN, 0};
  PRICE(
      "poll ppoll select pselect epoll_wait epoll_ctl kill waitpid wait sleep usleep nanosleep "
      "clock_nanosleep",
      1, poll(&wanted, 1, 0));
  PRICE("fork vfork posix_spawn posix_spawnp", 1, if (fork() == 0) _exit(0); wait(nullptr));
  std::fclose(temporary);
}

}  // namespace

int main() {
  price_memory_and_text();
  price_streams();
  price_cxx();
  price_math();
  price_system();
}
