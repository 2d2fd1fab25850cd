// Times inits, taking turns so that each meets the same machine. Each INIT is the words before the
// child, in one argument. Prints one line for each round, with the nanoseconds of each INIT.
//
//   stopwatch wrap ROUNDS INIT...     from spawning `INIT /bin/true` until it has been reaped
//   stopwatch forward ROUNDS INIT...  from a USR1 to the init until its child has that signal

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { most_inits = 16, most_words = 16 };

extern char** environ;

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void require(int holds) {
  if (!holds) exit(1);
}

// As the child: reports the time on standard output, once when ready and then for each USR1.
static void answer(void) {
  sigset_t usr1;
  sigemptyset(&usr1);
  sigaddset(&usr1, SIGUSR1);
  sigprocmask(SIG_BLOCK, &usr1, NULL);
  do {
    const long long time = now();
    require(write(STDOUT_FILENO, &time, sizeof time) == sizeof time);
  } while (sigwaitinfo(&usr1, NULL) > 0);
}

static pid_t start(const char* init, char* child, char* argument, int output) {
  char text[4096];
  snprintf(text, sizeof text, "%s", init);
  char* words[most_words + 3] = {strtok(text, " ")};
  int count = 1;
  while (count < most_words && (words[count] = strtok(NULL, " ")) != NULL) ++count;
  words[count] = child;
  words[count + 1] = argument;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t pid = 0;
  require(posix_spawn(&pid, words[0], &actions, NULL, words, environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
  return pid;
}

static long long time_wrapping(const char* init) {
  const long long begun = now();
  int status = 1;
  waitpid(start(init, "/bin/true", NULL, STDERR_FILENO), &status, 0);
  require(status == 0);
  return now() - begun;
}

static long long read_time(int input) {
  long long time = 0;
  require(read(input, &time, sizeof time) == sizeof time);
  return time;
}

static long long time_forwarding(pid_t init, int input) {
  usleep(200);  // Until both are asleep again.
  const long long begun = now();
  kill(init, SIGUSR1);
  return read_time(input) - begun;
}

int main(int argc, char** argv) {
  if (argc == 2) answer();
  const int inits = argc - 3;
  require(inits > 0 && inits <= most_inits);
  const int forwards = strcmp(argv[1], "forward") == 0;
  pid_t pids[most_inits];
  int ends[2];
  require(pipe(ends) == 0);
  for (int i = 0; forwards && i < inits; ++i) {
    pids[i] = start(argv[3 + i], argv[0], "child", ends[1]);
    read_time(ends[0]);
  }
  for (int round = atoi(argv[2]); round > 0; --round) {
    long long times[most_inits];
    for (int turn = 0; turn < inits; ++turn) {
      const int i = (turn + round) % inits;
      times[i] = forwards ? time_forwarding(pids[i], ends[0]) : time_wrapping(argv[3 + i]);
    }
    for (int i = 0; i < inits; ++i) printf("%lld%c", times[i], i + 1 < inits ? ' ' : '\n');
  }
  for (int i = 0; forwards && i < inits; ++i) {
    kill(pids[i], SIGTERM);
    waitpid(pids[i], NULL, 0);
  }
  return 0;
}
