/* Bare-metal firmware for QEMU: runs all of the export, and prints the verdict and the deepest stack. */
#include "net.h"

static uint8_t input[NET_INPUT_BYTES];
static float scores[NET_CLASSES];

static void semihost(int operation, const void* argument) {
  __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xAB" : : "r"(operation), "r"(argument) : "r0", "r1", "memory");
}

void reset(void) {
  enum { kPainted = 1024, kPaint = 0x5A5A5A5A, kWrite = 4, kExit = 0x18 };
  volatile uint32_t* top = 0;
  int depth = kPainted;
  int failed = 0;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= kPainted; ++i) top[-i] = kPaint;
  failed = net_resize((const uint8_t*)"abcdefghijkl", 2, 2, 3, input) != 0 || net_classify(input, scores) < 0 ||
           net_self_test(input, scores) != 0;
  while (top[-depth] == kPaint) --depth;
  semihost(kWrite, failed ? "failed " : "passed ");
  for (int unit = 1000; unit > 0; unit /= 10) {
    const char digit[2] = {(char)('0' + depth * 4 / unit % 10), 0};
    semihost(kWrite, digit);
  }
  semihost(kWrite, "\n");
  semihost(kExit, (const void*)0x20026);
}
