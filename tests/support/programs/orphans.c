// orphans COUNT: leaves COUNT orphans to the init, and says so once all of them have been reaped.
// It works in batches, so that an init which reaps nothing cannot use up the machine's PIDs.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { batch = 1000 };

static __attribute__((noinline)) pid_t short_life(void) {
  const pid_t pid = vfork();
  if (pid == 0) _exit(0);
  return pid;
}

int main(int argc, char** argv) {
  pid_t* const orphans =
      mmap(NULL, batch * sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (argc != 2 || orphans == MAP_FAILED) return 2;
  int made = 0;
  for (; made < atoi(argv[1]); made += batch) {
    if (fork() == 0) {
      for (int i = 0; i < batch; ++i) {
        if ((orphans[i] = short_life()) < 0) _exit(1);
      }
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) return 1;
    for (int i = 0; i < batch; ++i) {
      while (kill(orphans[i], 0) == 0) usleep(1000);
    }
    if (made == 0) dprintf(STDOUT_FILENO, "orphans are coming\n");
  }
  dprintf(STDOUT_FILENO, "%d orphans were reaped\n", made);
  return 0;
}
