// What one cut tells of a tool's wear.
#pragma once

#include <cmath>

#include "flank.h"

namespace flank {

struct Evidence {
  explicit Evidence(flank_reason why_none = FLANK_REASON_NONE) : problem(why_none) {}

  bool is_sound() const { return problem == FLANK_REASON_NONE; }

  flank_reason problem;
  bool is_garbled = false;  // by a breakage

  // The network's outputs: with the tool's first cuts to go by, without them, and by its age alone.
  float output = NAN, joined_output = NAN, expected = NAN;
  float load_jump = 0, first_load = NAN;
  bool begins_loads = false;  // there were no earlier ones to compare its load with

  int state = -1;
  float probabilities[FLANK_MAX_STATES];
};

}  // namespace flank
