// The limit and the warning that the controller has set, and the words that advice is given in.
#pragma once

#include <algorithm>
#include <cmath>

#include "wear/calibration.h"

namespace flank {

constexpr flank_reason kLastReason = FLANK_REASON_OVERRIDE;

class Limits {
 public:
  // A limit that does not suit this calibration gives way to its own.
  void attach(const Calibration& calibration) {
    const bool same_unit =
        calibration_ && std::strcmp(calibration.target, calibration_->target) == 0;
    if (!same_unit || !calibration.allows(limit_)) limit_ = NAN;
    calibration_ = &calibration;
  }

  void set_limit(float limit) { limit_ = limit; }  // NaN: the model's
  void set_warning(uint32_t cuts) { warning_ = cuts; }
  float limit() const { return std::isnan(limit_) ? calibration_->limit : limit_; }
  uint32_t warning() const { return warning_; }

 private:
  const Calibration* calibration_ = nullptr;
  float limit_ = NAN;
  uint32_t warning_ = 2;
};

// No estimate, and unknown advice.
inline flank_wear unknown_wear(flank_reason reason) {
  flank_wear wear{NAN, NAN, NAN, -1, FLANK_ADVICE_UNKNOWN, reason, -1, {}};
  std::fill_n(wear.probabilities, FLANK_MAX_STATES, NAN);
  return wear;
}

inline void advise(flank_wear& wear, flank_advice advice, flank_reason reason) {
  wear.advice = advice;
  wear.reason = reason;
}

// From the cuts that are left, which may be a fraction or too many to tell.
inline void advise_by_cuts_left(flank_wear& wear, double left, const Limits& limits) {
  constexpr double kTooManyToTell = 1e9;
  wear.remaining_cuts = left <= 0               ? 0
                        : left < kTooManyToTell ? int32_t(std::ceil(float(left)))
                                                : -1;
  if (wear.remaining_cuts == 0) return advise(wear, FLANK_ADVICE_CHANGE, FLANK_REASON_LIMIT);
  if (wear.remaining_cuts > 0 && uint32_t(wear.remaining_cuts) <= limits.warning())
    return advise(wear, FLANK_ADVICE_CHANGE_SOON, FLANK_REASON_LIMIT);
  advise(wear, FLANK_ADVICE_CONTINUE, FLANK_REASON_NONE);
}

// Withdraws any advice but change.
inline void doubt(flank_wear& wear, flank_reason reason) {
  if (wear.advice == FLANK_ADVICE_CHANGE) return;
  advise(wear, FLANK_ADVICE_UNKNOWN, reason);
  wear.remaining_cuts = -1;
}

}  // namespace flank
