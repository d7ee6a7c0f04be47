#include "check.h"
#include "flank.h"

int main() {
  for (size_t i = 0; flank_kernels_name(i); ++i)
    std::printf("kernels: %s\n", flank_kernels_name(i));
  for (const Test& test : all_tests()) {
    std::printf("%s\n", test.name);
    std::fflush(stdout);
    test.run();
  }
  std::printf("%zu passed, 0 failed\n", all_tests().size());
}
