// storm PID SIGNAL...: sends these signals to PID, as fast as it can, until PID is gone.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const long target = syscall(SYS_pidfd_open, atoi(argv[1]), 0);
  for (long round = 0;; ++round) {
    if (round == 10000) dprintf(STDOUT_FILENO, "the storm is up\n");
    for (int i = 2; i < argc; ++i) {
      if (syscall(SYS_pidfd_send_signal, target, atoi(argv[i]), NULL, 0) != 0) return 0;
    }
  }
}
