/* Usage: plain-copy OUTPUT INPUT...
 *
 * The least that a mirror can do. One process sends the inputs over loopback with sendfile(), and
 * another receives them, takes the broker's CRC and appends them to a file. It prints the bytes,
 * and the receiver's time and CPU, as JSON. */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "broker/wire/crc32c.h"

/* Stays in the processor's cache from the socket to the file. */
enum { PIECE_BYTES = 256 << 10 };

static ssize_t checked(ssize_t result, const char *what) {
  if (result < 0)
    err(EXIT_FAILURE, "%s", what);
  return result;
}

static double seconds_by(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void connect_over_loopback(int *sender, int *receiver) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  checked(bind(listener, (struct sockaddr *)&address, size), "bind");
  checked(listen(listener, 1), "listen");
  checked(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
  *sender = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  checked(connect(*sender, (struct sockaddr *)&address, size), "connect");
  *receiver = (int)checked(accept(listener, NULL, NULL), "accept");
  close(listener);
}

static void send_files(int sender, char **paths) {
  for (; *paths; paths++) {
    int input = (int)checked(open(*paths, O_RDONLY), *paths);
    while (checked(sendfile(sender, input, NULL, INT32_MAX), *paths) > 0)
      continue;
    close(input);
  }
}

static void receive_into(int receiver, const char *path) {
  static uint8_t piece[PIECE_BYTES];
  int output = (int)checked(open(path, O_WRONLY | O_CREAT | O_EXCL, 0600), path);
  double began = seconds_by(CLOCK_MONOTONIC), cpu_before = seconds_by(CLOCK_PROCESS_CPUTIME_ID);
  size_t total_bytes = 0;
  uint32_t crcs = 0;
  for (ssize_t size; (size = checked(recv(receiver, piece, sizeof piece, MSG_WAITALL), "recv"));) {
    crcs ^= crc32c((struct bytes){piece, (size_t)size});
    if (checked(write(output, piece, (size_t)size), path) != size)
      errx(EXIT_FAILURE, "%s: the disk is full", path);
    total_bytes += (size_t)size;
  }
  printf("{\"bytes\": %zu, \"seconds\": %f, \"cpu_seconds\": %f, \"crcs\": %u}\n", total_bytes,
         seconds_by(CLOCK_MONOTONIC) - began, seconds_by(CLOCK_PROCESS_CPUTIME_ID) - cpu_before,
         crcs);
}

int main(int count, char **arguments) {
  if (count < 3)
    errx(2, "usage: plain-copy OUTPUT INPUT...");
  int sender, receiver, status;
  connect_over_loopback(&sender, &receiver);
  if (checked(fork(), "fork") == 0) {
    close(receiver);
    send_files(sender, arguments + 2);
    return EXIT_SUCCESS;
  }
  close(sender);
  receive_into(receiver, arguments[1]);
  checked(wait(&status), "wait");
  return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
