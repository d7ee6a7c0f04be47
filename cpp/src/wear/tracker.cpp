#include "wear/tracker.h"

namespace flank {
namespace {

constexpr float kMostReading = 5;         // times the most that training measured
constexpr float kLeastReading = 1.f / 7;  // of the estimate: any less looks like a slipped point

}  // namespace

void Tracker::take_cut(uint32_t cut, const Evidence& evidence, const Limits& limits) {
  problem_ = evidence.problem;
  has_estimate_ = !std::isnan(evidence.output) || evidence.state >= 0;
  // The filter never hears a cut that alarmed.
  is_garbled_ = evidence.is_garbled && !model_->has_filter;
  refused_ = NAN;
  model_->has_filter ? belief_.take_cut(cut, evidence, limits.limit())
                     : passed_.take_cut(cut, evidence);
  cut_ = cut;
  if (has_estimate_ && !evidence.is_garbled && is_past_training(believed(limits)))
    has_left_training_ = true;
}

bool Tracker::take_reading(uint32_t cut, float wear_mm, const Limits& limits) {
  if (!model_->is_in_mm) return true;
  if (wear_mm > kMostReading * model_->most_measured && !(wear_mm <= 2 * limits.limit()))
    return false;
  const flank_wear before = believed(limits);
  const bool is_near_limit = before.estimate > limits.limit() / 2;
  const bool is_too_low = is_near_limit && wear_mm < kLeastReading * before.estimate;
  refused_ = is_too_low && wear_mm != refused_ ? wear_mm : NAN;
  if (!std::isnan(refused_)) return false;
  model_->has_filter ? belief_.take_reading(cut, wear_mm) : passed_.take_reading(cut, wear_mm);
  read_at_ = cut_ = cut;
  has_left_training_ = wear_mm > model_->most_measured;
  problem_ = FLANK_REASON_NONE;
  has_estimate_ = true;
  is_garbled_ = false;
  return true;
}

// Past the most that training measured an estimate levels off, and would never meet the limit.
bool Tracker::is_out_of_reach(const flank_wear& wear, const Limits& limits) const {
  const bool was_just_read = read_at_ >= 0 && cut_ - read_at_ <= std::max(1u, cut_ / 10);
  return wear.advice != FLANK_ADVICE_UNKNOWN && limits.limit() > model_->most_measured &&
         (has_left_training_ || is_past_training(wear)) && !was_just_read;
}

flank_wear Tracker::wear(const Limits& limits) const {
  if (problem_ == FLANK_REASON_NO_CUT_YET) return unknown_wear(FLANK_REASON_NO_CUT_YET);
  flank_wear wear = believed(limits);
  if (!has_estimate_) wear.estimate = wear.low = wear.high = NAN;
  // What is left of a broken cut must not pass for wear, which relearning could not lift.
  if (is_garbled_) wear.advice = FLANK_ADVICE_UNKNOWN;
  if (is_out_of_reach(wear, limits)) doubt(wear, FLANK_REASON_OUTSIDE_TRAINING);
  if (problem_ != FLANK_REASON_NONE) doubt(wear, flank_reason(problem_));
  return wear;
}

}  // namespace flank
