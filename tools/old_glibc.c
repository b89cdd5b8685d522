/* Debian's static libevent refers to these, and glibc 2.28 lacks them. Only `./dev wheel` links it.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

void arc4random_buf(void* bytes, size_t size) {
  if (getrandom(bytes, size, 0) != (ssize_t)size) abort();
}

uint32_t arc4random(void) {
  uint32_t number = 0;
  arc4random_buf(&number, sizeof number);
  return number;
}
