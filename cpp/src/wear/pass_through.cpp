#include "wear/pass_through.h"

namespace flank {

void PassThrough::take_cut(uint32_t cut, const Evidence& evidence) {
  cut_ = cut;
  if (std::isnan(output_) && reading_ - evidence.output > offset_)
    offset_ = reading_ - evidence.output;
  output_ = evidence.output;
  reading_ = NAN;
  state_ = evidence.state;
  if (state_ >= 0) std::copy_n(evidence.probabilities, model_->states, probabilities_);
}

void PassThrough::take_reading(uint32_t cut, float wear_mm) {
  cut_ = cut;
  reading_ = wear_mm;
  offset_ = std::isnan(output_) ? std::max(offset_, 0.f) : wear_mm - output_;
}

flank_wear PassThrough::wear_state() const {
  const int last = model_->states - 1;
  flank_wear wear = unknown_wear(std::isnan(model_->safe_below) ? FLANK_REASON_NOT_VALIDATED
                                                                : FLANK_REASON_DOUBTFUL_STATE);
  wear.state = state_;
  std::copy_n(probabilities_, model_->states, wear.probabilities);
  if (probabilities_[last] < model_->safe_below)
    advise(wear, FLANK_ADVICE_CONTINUE, FLANK_REASON_NONE);
  if (state_ == last) advise(wear, FLANK_ADVICE_CHANGE, FLANK_REASON_LIMIT);
  return wear;
}

flank_wear PassThrough::wear(const Limits& limits) const {
  constexpr float kReadingError = 0.05f;
  if (state_ >= 0) return wear_state();
  const Curve& interval = model_->interval;
  const bool is_read = !std::isnan(reading_);
  flank_wear wear = unknown_wear(FLANK_REASON_NOT_VALIDATED);
  if (!is_read && std::isnan(output_)) return wear;
  const float estimate = wear.estimate = is_read ? reading_ : std::max(0.f, output_ + offset_);
  if (interval.rows == 0) return wear;
  wear.low = std::min(estimate, std::max(0.f, interval.look_up(Calibration::kEstimate, estimate,
                                                               Calibration::kLow)));
  wear.high =
      std::max(estimate, interval.look_up(Calibration::kEstimate, estimate, Calibration::kHigh));
  if (is_read) wear.low = std::max(wear.low, estimate * (1 - kReadingError));
  if (is_read) wear.high = std::min(wear.high, estimate * (1 + kReadingError));
  const float limit = limits.limit(), cut = float(std::max(cut_, 1u));
  wear.reason = FLANK_REASON_NO_LIMIT;
  if (std::isnan(limit)) return wear;

  // Room for wear after one more cut at the mean rate so far, before the top of the interval meets
  // the limit.
  const float most =
      std::min(limit, interval.look_up(Calibration::kHigh, limit, Calibration::kEstimate));
  const float room = most - estimate - (cut_ > 0 ? estimate / cut : 0);
  // Run-in does not come again, and an estimate smaller than its own error shows no rate.
  const float per_cut = std::max(estimate, wear.high - estimate) / (cut + model_->run_in_cuts);
  advise_by_cuts_left(wear, room <= 0 ? 0 : room / per_cut, limits);
  return wear;
}

}  // namespace flank
