// Mbed TLS's source of randomness. Its own opens /dev/random on musl, which a container may lack.

#include <errno.h>
#include <mbedtls/entropy.h>
#include <sys/random.h>

int mbedtls_hardware_poll(void* context, unsigned char* output, size_t wanted, size_t* filled) {
  (void)context;
  ssize_t got = 0;
  do {
    got = getrandom(output, wanted, 0);
  } while (got < 0 && errno == EINTR);
  if (got < 0) return MBEDTLS_ERR_ENTROPY_SOURCE_FAILED;
  *filled = (size_t)got;
  return 0;
}
