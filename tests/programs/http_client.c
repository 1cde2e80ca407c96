// Asks a server on loopback for its first page, over and over, each time on a new connection.
//
// At SIGUSR2 it prints how many requests have completed and how many have failed, and stops.
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t last_signal;

static void note(int signal) { last_signal = signal; }

static int is_served(const struct sockaddr_in* address) {
  static const char kRequest[] = "GET / HTTP/1.0\r\n\r\n";
  static const char kAnswer[] = "HTTP/1.1 200";
  char answer[4096] = "";
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  const int is_good = connect(fd, (const struct sockaddr*)address, sizeof *address) == 0 &&
                      send(fd, kRequest, strlen(kRequest), MSG_NOSIGNAL) > 0 &&
                      recv(fd, answer, sizeof answer, MSG_WAITALL) > 0 &&
                      strncmp(answer, kAnswer, strlen(kAnswer)) == 0;
  close(fd);
  return is_good;
}

int main(int count, char** words) {
  if (count != 2) return 2;
  const struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons(atoi(words[1])),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  signal(SIGUSR2, note);
  for (long completed = 0, failed = 0;;) {
    ++*(is_served(&address) ? &completed : &failed);
    if (last_signal == 0) continue;
    last_signal = 0;
    printf("%ld %ld\n", completed, failed);
    fflush(stdout);
    raise(SIGSTOP);
  }
}
