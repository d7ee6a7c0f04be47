// What training found of a model's errors and of its tools' lives.
#pragma once

#include "wear/filter.h"

namespace flank {

// Rows of numbers in which some columns rise. It is linear between rows, and beyond its ends.
struct Curve {
  void load(ModelReader& file, const Tag& tag, int column_count);
  bool rises(int column) const;
  float look_up(int from, float value, int to) const;

  const float* values;
  int rows, columns;
};

// The first two have three values: for a tool followed from new, joined in mid-life, and measured.
struct BeliefSettings {
  void load(ModelReader& file);

  const float* scale;      // from the filter's deviation to the errors of left-out tools
  const float* threshold;  // change once the next cut's wear is this many deviations from the limit
  float reach;             // of the interval, in deviations
  float usual_pace;        // wear in a cut, after run-in
  float first_cuts, longest_life;
  float sudden_jump, wear_per_load;  // a jump in load past the first may be this much damage
  float first_load, first_load_range, first_load_room;
  bool by_count;
  Curve earliest;  // wear, and the first cut at which any training tool had reached it
};

struct Calibration {
  enum IntervalColumn { kEstimate, kLow, kHigh };

  void load(ModelReader& file, int states);

  bool allows(float other_limit) const;
  // The likely slip behind a limit that is not allowed, or NaN.
  float meant_by(float other_limit) const;

  const char* target;
  bool is_in_mm, is_share;
  float most_measured;  // infinite if not known
  float limit;          // or NaN

  bool has_filter;
  FilterSettings filter;
  BeliefSettings belief;

  // Without a filter, the network's answer is passed through.
  Curve interval;     // from tools left out of training; no rows if there were too few
  float run_in_cuts;  // the steady cuts that a new edge's first quick wear is worth
  int states;
  float safe_below;  // the last wear state's probability under which cutting on was safe, or NaN
};

}  // namespace flank
