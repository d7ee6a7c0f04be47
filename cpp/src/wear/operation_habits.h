// What sets each of a model's operations apart, so that one network can judge them all.
#pragma once

#include "stream/setup.h"

namespace flank {

struct Habit {
  Table offsets;         // its usual ratios; no data where a model's cuts are all alike
  uint32_t first_cuts;   // of its own, that show how a tool began
  uint32_t longest_gap;  // in the tool's cuts, from one of its own to the next
};

class OperationHabits {
 public:
  void load(ModelReader& file, const Setup& setup, int ratios);

  // Null if training named operations, but not this one.
  const Habit* of(const char* operation) const;

 private:
  Names names_;
  const Habit* habits_;
  Habit of_any_;
};

}  // namespace flank
