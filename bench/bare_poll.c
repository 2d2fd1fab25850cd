// bare_poll PORT MILLISECONDS: the least that polling can cost. On one loopback connection, it
// sleeps, writes a request and reads the reply, and parses nothing.

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}, {0}};
  if (connect(server, (const struct sockaddr*)&address, sizeof address) != 0) return 1;
  const char request[] = "GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n";
  char reply[4096];
  while (write(server, request, sizeof request - 1) > 0 && read(server, reply, sizeof reply) > 0) {
    usleep(atoi(argv[2]) * 1000);
  }
  return 1;
}
