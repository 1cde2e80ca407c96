#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <utility>

#include "recording/shared/clock.h"
#include "support/failure.h"
#include "tools/commands/commands.h"
#include "tools/sampler/sampler.h"
#include "tools/top/top_screen.h"

// Last, and without its macros, which have names such as `erase`.
#define NCURSES_NOMACROS
#include <ncurses.h>

namespace callcap::commands {
namespace {

constexpr uint64_t kIntervalNs = 1'000'000'000;

volatile std::sig_atomic_t asked_to_quit = 0;

class Terminal {
 public:
  Terminal() {
    std::setlocale(LC_CTYPE, "C.UTF-8");
    if (newterm(nullptr, stdout, stdin) == nullptr)
      throw Failure("this terminal is unknown; set TERM, for example to xterm");
    cbreak();
    noecho();
    curs_set(0);
    set_escdelay(25);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { endwin(); }

  static void draw(const TopScreen& screen) {
    erase();
    int row = 0;
    for (const std::string& line : screen.lines(COLS, std::max(LINES - 1, 1))) {
      attrset(row == 0 ? A_BOLD : A_NORMAL);
      mvaddstr(row++, 0, line.c_str());
    }
    attrset(A_REVERSE);
    mvaddnstr(LINES - 1, 0, screen.footer().c_str(), COLS);
    refresh();
  }

  static int read_key() {
    const int key = getch();
    if (key == KEY_BACKSPACE || key == '\x7f') return '\b';
    if (key == KEY_LEFT || key == KEY_RIGHT) return key == KEY_LEFT ? '-' : '+';
    return key;
  }
};

}  // namespace

int top(const TopOptions& options) {
  const recording::LiveRecording recording(options.target);
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
    throw Failure(
        "top needs a terminal; in scripts, use `callcap ctl DIR status` or `callcap report`");
  // The sampler must get to hand the timing back to the program.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, [](int /*signal*/) { asked_to_quit = 1; });
  const uint32_t serial = recording.pid() != 0 ? recording.find(recording.pid()).serial : 0;
  sampler::Sampler sampler(
      recording.directory(), recording.control(), 0, [&](sampler::WatchedProcess& process) {
        return (recording.pid() == 0 || process.name().serial == serial) && process.adopt();
      });
  TopScreen screen(recording);
  screen.refresh();
  const Terminal terminal;
  bool is_stale = true;
  for (uint64_t next_refresh = monotonic_ns() + kIntervalNs; asked_to_quit == 0;) {
    for (int key = 0; (key = Terminal::read_key()) != ERR; is_stale = true) {
      if (!screen.press(key)) return 0;
    }
    if (monotonic_ns() >= next_refresh && !screen.has_ended()) {
      screen.refresh();
      next_refresh = monotonic_ns() + kIntervalNs;
      is_stale = true;
    }
    if (std::exchange(is_stale, false)) Terminal::draw(screen);
    const timespec pause{.tv_sec = 0,
                         .tv_nsec = static_cast<long>(std::min(sampler.sample(), kIntervalNs - 1))};
    pollfd keyboard{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    if (ppoll(&keyboard, 1, &pause, nullptr) > 0 && (keyboard.revents & (POLLHUP | POLLERR)) != 0)
      break;
  }
  return 0;
}

}  // namespace callcap::commands
