// Just enough of a test framework to build with every compiler and emulator that flank supports.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test>& all_tests() {
  static std::vector<Test> tests;
  return tests;
}

#define TEST(name)                                                                   \
  static void name();                                                                \
  static const bool name##_is_listed = (all_tests().push_back({#name, name}), true); \
  static void name()

#define CHECK(condition)                                                             \
  do {                                                                               \
    if (!(condition)) {                                                              \
      std::fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                                  \
    }                                                                                \
  } while (false)

inline bool near(double got, double expected, double tolerance) {
  if (std::abs(got - expected) <= tolerance) return true;
  std::fprintf(stderr, "got %.9g, expected %.9g within %g\n", got, expected, tolerance);
  return false;
}
