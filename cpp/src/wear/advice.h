// From an estimate to an interval, the cuts that remain, and what to do.
#pragma once

#include "format/model_reader.h"

namespace flank {

constexpr flank_reason kLastReason = FLANK_REASON_NO_TRIGGER;

struct Calibration {
  void load(ModelReader& file, int states);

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

// Withdraws any advice but change.
void doubt(flank_wear& wear, flank_reason reason);

// Holds the limit and the warning that the controller has set.
class Advisor {
 public:
  // A limit that does not suit this calibration gives way to its own.
  void attach(const Calibration& calibration);

  void set_limit(float limit) { limit_ = limit; }  // NaN: the model's
  void set_warning(uint32_t cuts) { warning_ = cuts; }

  // Fills in the rest of `wear` from its estimate or wear state, after the tool's cut number `cut`.
  void advise(uint32_t cut, flank_wear& wear) const;

  // What it would say of that cut now, should the limit or the warning have changed since.
  flank_wear reconsider(uint32_t cut, const flank_wear& wear) const;

 private:
  const Calibration* calibration_ = nullptr;
  float limit_ = __builtin_nanf("");
  uint32_t warning_ = 2;
};

}  // namespace flank
