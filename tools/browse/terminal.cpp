#include "tools/browse/terminal.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>

#include "common/support/failure.h"
#include "common/support/strings.h"

// Last, and without its macros, which have names such as `erase`.
#define NCURSES_NOMACROS
#include <ncurses.h>

namespace callcap::browse {
namespace {

volatile std::sig_atomic_t asked_to_quit = 0;

}  // namespace

void require_terminal(const char* command, const char* instead) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
    throw Failure("{} needs a terminal; in scripts, use {}", command, instead);
}

Terminal::Terminal() {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // A sampler must get to hand the timing back to its program.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, [](int /*signal*/) { asked_to_quit = 1; });
  const bool is_known = newterm(nullptr, stdout, stdin) != nullptr;
  if (!is_known || tigetstr("cup") == nullptr) {
    if (is_known) endwin();
    throw Failure(
        "this terminal is unknown, or cannot move its cursor; set TERM, for example to xterm");
  }
  cbreak();
  noecho();
  curs_set(0);
  set_escdelay(25);
  keypad(stdscr, TRUE);
  nodelay(stdscr, TRUE);
}

Terminal::~Terminal() { endwin(); }

size_t Terminal::width() { return std::max(COLS, 1); }
size_t Terminal::height() { return std::max(LINES, 1); }

void Terminal::draw(const std::vector<ScreenLine>& lines) {
  constexpr int kAttributes[] = {A_NORMAL, A_BOLD, A_DIM, A_REVERSE};
  erase();
  int row = 0;
  for (const ScreenLine& line : lines) {
    std::string text(first_columns(line.text, width()));
    if (line.style == ScreenLine::Style::kSelected) text.append(width() - display_width(text), ' ');
    attrset(kAttributes[static_cast<size_t>(line.style)]);
    mvaddstr(row++, 0, text.c_str());
  }
  refresh();
}

std::optional<int> Terminal::read_key() {
  constexpr std::pair<int, int> kKeys[] = {
      {KEY_UP, kUp},         {KEY_DOWN, kDown},      {KEY_LEFT, kLeft},     {KEY_RIGHT, kRight},
      {KEY_PPAGE, kPageUp},  {KEY_NPAGE, kPageDown}, {KEY_HOME, kHome},     {KEY_END, kEnd},
      {KEY_RESIZE, kResize}, {KEY_ENTER, '\n'},      {KEY_BACKSPACE, '\b'}, {'\x7f', '\b'}};
  const int key = getch();
  if (key == ERR) return std::nullopt;
  const auto* known = std::ranges::find(kKeys, key, &std::pair<int, int>::first);
  return known != std::end(kKeys) ? known->second : key;
}

bool Terminal::wait(uint64_t ns) {
  const timespec pause{.tv_sec = 0,
                       .tv_nsec = static_cast<long>(std::min<uint64_t>(ns, 999'999'999))};
  pollfd keyboard{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  const bool is_gone =
      ppoll(&keyboard, 1, &pause, nullptr) > 0 && (keyboard.revents & (POLLHUP | POLLERR)) != 0;
  return !is_gone && asked_to_quit == 0;
}

}  // namespace callcap::browse
