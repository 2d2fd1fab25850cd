// Keeps the C++ runtime's demangler out of the binary. Its one caller, the message for an uncaught
// exception, prints the type's mangled name instead.

#include <stddef.h>

char* __cxa_demangle(const char* name, char* buffer, size_t* length, int* status) {
  (void)name;
  (void)buffer;
  (void)length;
  if (status) *status = -1;
  return NULL;
}
