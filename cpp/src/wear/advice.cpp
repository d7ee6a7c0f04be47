#include "wear/advice.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace flank {
namespace {

enum Column { kEstimate, kLow, kHigh, kColumns };
constexpr int kMaxRows = 256;
constexpr float kMostRemaining = 1e9f;

// How far a limit may lie past the most that training measured. The model's own gets more room,
// since a first campaign may stop long before its tools wear out.
constexpr float kShareReach = 1.25f, kWearReach = 2, kOwnReach = 20;

// Linear between the table's rows, and along its end segments beyond them.
float look_up(const Calibration& calibration, Column from, float value, Column to) {
  const float* row = calibration.interval;
  for (int i = 2; i < calibration.rows && row[kColumns + from] < value; ++i) row += kColumns;
  const float* next = row + kColumns;
  return row[to] + (value - row[from]) / (next[from] - row[from]) * (next[to] - row[to]);
}

void set(flank_wear& wear, flank_advice advice, flank_reason reason) {
  wear.advice = advice;
  wear.reason = reason;
}

void advise_from_state(const Calibration& calibration, flank_wear& wear) {
  const int last = calibration.states - 1;
  if (wear.state == last) return set(wear, FLANK_ADVICE_CHANGE, FLANK_REASON_LIMIT);
  if (std::isnan(calibration.safe_below)) return doubt(wear, FLANK_REASON_NOT_VALIDATED);
  if (wear.probabilities[last] >= calibration.safe_below)
    return doubt(wear, FLANK_REASON_DOUBTFUL_STATE);
  set(wear, FLANK_ADVICE_CONTINUE, FLANK_REASON_NONE);
}

}  // namespace

void Calibration::load(ModelReader& file, int state_count) {
  states = state_count;
  const Names names = file.names("advice.target", 0, 1);
  target = names.count ? names[0] : "";
  limit = float(file.number_or(NAN, "advice.limit", FLT_MIN, FLT_MAX));
  safe_below = float(file.number_or(NAN, "advice.safe_below", 0, 1));
  run_in_cuts = float(file.number_or(0, "advice.run_in_cuts", 0, FLT_MAX));
  if (file.has("advice.interval")) {
    rows = file.rows("advice.interval", 2, kMaxRows);
    interval = file.floats("advice.interval", rows, kColumns);
  }
  for (int i = 1; i < rows && file.ok(); ++i) {
    const float *row = interval + i * kColumns, *before = row - kColumns;
    file.require(row[kEstimate] > before[kEstimate] && row[kHigh] > before[kHigh],
                 "advice.interval", "does not rise");
  }

  is_share = std::strcmp(target, "life_used") == 0;
  most_measured = is_share ? 1 : interval ? interval[(rows - 1) * kColumns] : INFINITY;
  most_measured = float(file.number_or(most_measured, "advice.most_measured", FLT_MIN, FLT_MAX));
  if (limit > kOwnReach * most_measured) limit = NAN;
}

bool Calibration::allows(float other_limit) const {
  return other_limit <= (is_share ? kShareReach : kWearReach) * most_measured ||
         other_limit <= limit;
}

float Calibration::meant_by(float other_limit) const {
  // Micrometres, per cent, or a slipped decimal point.
  for (float factor : {is_share ? 100.f : 1000.f, 100.f, 10.f}) {
    const float meant = other_limit / factor;
    if (allows(meant) && meant >= most_measured / 10) return meant;
  }
  return NAN;
}

flank_wear unknown_wear(flank_reason reason) {
  flank_wear wear{NAN, NAN, NAN, -1, FLANK_ADVICE_UNKNOWN, reason, -1, {}};
  std::fill_n(wear.probabilities, FLANK_MAX_STATES, NAN);
  return wear;
}

void Advisor::attach(const Calibration& calibration) {
  const bool same_unit = calibration_ && std::strcmp(calibration.target, calibration_->target) == 0;
  if (!same_unit || !calibration.allows(limit_)) limit_ = NAN;
  calibration_ = &calibration;
}

flank_wear Advisor::reconsider(uint32_t cut, const flank_wear& last) const {
  const bool is_doubted =
      last.advice == FLANK_ADVICE_UNKNOWN && last.reason != FLANK_REASON_NO_LIMIT;
  if (is_doubted || std::isnan(last.estimate)) return last;
  flank_wear wear = unknown_wear(FLANK_REASON_NONE);
  wear.estimate = last.estimate;
  advise(cut, wear);
  return wear;
}

void Advisor::advise(uint32_t cut, flank_wear& wear) const {
  const Calibration& calibration = *calibration_;
  const float limit = std::isnan(limit_) ? calibration.limit : limit_;
  if (calibration.states > 0) return advise_from_state(calibration, wear);
  if (calibration.rows == 0) return doubt(wear, FLANK_REASON_NOT_VALIDATED);
  const float estimate = wear.estimate;
  wear.low = std::min(estimate, std::max(0.f, look_up(calibration, kEstimate, estimate, kLow)));
  wear.high = std::max(estimate, look_up(calibration, kEstimate, estimate, kHigh));
  if (std::isnan(limit)) return doubt(wear, FLANK_REASON_NO_LIMIT);

  // Room for wear after one more cut at the mean rate so far, before the top of the interval meets
  // the limit.
  const float most = std::min(limit, look_up(calibration, kHigh, limit, kEstimate));
  const float room = most - estimate - estimate / float(cut);
  if (room <= 0) {
    wear.remaining_cuts = 0;
    return set(wear, FLANK_ADVICE_CHANGE, FLANK_REASON_LIMIT);
  }
  // Run-in does not come again, and an estimate smaller than its own error shows no rate.
  const float per_cut =
      std::max(estimate, wear.high - estimate) / (float(cut) + calibration.run_in_cuts);
  if (room >= kMostRemaining * per_cut) return set(wear, FLANK_ADVICE_CONTINUE, FLANK_REASON_NONE);
  wear.remaining_cuts = std::max(1, int(std::ceil(room / per_cut)));
  if (uint32_t(wear.remaining_cuts) <= warning_)
    return set(wear, FLANK_ADVICE_CHANGE_SOON, FLANK_REASON_LIMIT);
  set(wear, FLANK_ADVICE_CONTINUE, FLANK_REASON_NONE);
}

void doubt(flank_wear& wear, flank_reason reason) {
  if (wear.advice == FLANK_ADVICE_CHANGE) return;
  set(wear, FLANK_ADVICE_UNKNOWN, reason);
  wear.remaining_cuts = -1;
}

}  // namespace flank
