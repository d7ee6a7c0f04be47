// From an estimate to an interval, the cuts that remain, and what to do.
#pragma once

#include "sections.h"

namespace flank {

struct Calibration {
  void load(Sections& file, int states);

  bool allows(float other_limit) const;
  // The likely slip behind a limit that is not allowed, or NaN.
  float meant_by(float other_limit) const;

  const char* target;
  bool is_share;          // of life, rather than millimetres
  float most_measured;    // infinite if not known
  float limit;            // or NaN
  const float* interval;  // rows of estimate, low and high, from tools left out of training
  int rows;               // 0: not validated
  float run_in_cuts;      // the steady cuts that a new edge's first quick wear is worth
  int states;
  float safe_below;  // the last state's probability under which cutting on was safe, or NaN
};

// No estimate, and unknown advice.
flank_wear unknown_wear(flank_reason reason);

// Fills in the rest of `wear` from its estimate or state, after the tool's cut number `cut`.
void advise(const Calibration& calibration, float limit, uint32_t warning, uint32_t cut,
            flank_wear& wear);

// Withdraws any advice but change.
void doubt(flank_wear& wear, flank_reason reason);

}  // namespace flank
