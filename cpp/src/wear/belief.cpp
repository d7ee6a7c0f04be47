#include "wear/belief.h"

namespace flank {
namespace {

constexpr double kOutlived = 2;  // times the longest life in training

// A cut's weight in what is smoothed over about a fifth of a life.
double smoothing(double life) { return std::min(0.3, 5 / life); }

}  // namespace

void Belief::take_cut(uint32_t cut, const Evidence& evidence, float limit) {
  const BeliefSettings& settings = model_->belief;
  const double life = model_->filter.life, before = filter_.wear();
  const bool has_begun = filter_.has_begun(),
             is_run_in = has_begun && float(cut) > settings.first_cuts;
  // Until something is known of the tool, its age is all in the wear expected of it.
  const double cuts = has_begun || read_at_ >= 0 ? std::max(cut - cut_, 1u) : 1;
  const bool was_read_first = !has_begun && is_joined_ && read_at_ >= 0;
  cut_ = cut;
  // Loads begin anew with each operation, and late ones would pass for those of a new edge.
  if (!has_begun || evidence.begins_loads)
    is_joined_ |= float(cut) > std::max(2.f, settings.first_cuts / 2);
  const float output = is_joined_ ? evidence.joined_output : evidence.output;
  filter_.take_cuts(cuts, evidence.expected, evidence.is_sound() ? output : NAN, is_joined_);
  // The network takes a part-worn tool for young, and a reading shows its bias only once it is
  // heard.
  const double least = before + cuts * settings.usual_pace;
  if (was_read_first && filter_.has_begun() && output < least) filter_.take_reading(least);

  if (is_run_in) pace_ += smoothing(life) * ((filter_.wear() - before) / cuts - pace_);
  follow_loads(evidence, cuts, is_run_in);

  // The count of cuts left is smoothed, and falls faster than it rises.
  const double left = cuts_left(limit), held = left_until_ == limit ? left_ - cuts : left;
  left_ = held + smoothing(life) * (left < held ? 2 : 1) * (left - held);
  left_until_ = is_run_in ? limit : NAN;
}

void Belief::follow_loads(const Evidence& evidence, double cuts, bool is_run_in) {
  const BeliefSettings& settings = model_->belief;
  // A jump in load may be another batch, or damage. So only the top of the interval follows it.
  damage_ /= 1 + 2 * cuts / model_->filter.life;
  if (is_run_in && evidence.is_sound() && std::abs(evidence.load_jump) > settings.sudden_jump)
    damage_ = std::max(0., damage_ + evidence.load_jump * settings.wear_per_load);
  if (evidence.is_sound() && !is_joined_ && !std::isnan(evidence.first_load))
    odd_start_ = std::abs(evidence.first_load - settings.first_load);
}

void Belief::take_reading(uint32_t cut, float wear_mm) {
  const bool is_part_worn = wear_mm > 2 * std::sqrt(model_->filter.reading_variance);
  if (!filter_.has_begun()) is_joined_ |= is_part_worn;
  filter_.take_reading(wear_mm);
  read_at_ = cut_ = cut;
  damage_ = 0;
  left_until_ = NAN;
}

double Belief::deviation() const {
  // Another gain also moves the start of each cut, which training's random gains do not imitate.
  const double beyond = std::max(0.f, odd_start_ - model_->belief.first_load_range);
  const double seen = filter_.deviation() * model_->belief.scale[footing()] * (1 + beyond / 2),
               unseen = filter_.unseen_wear() / 2;
  return std::sqrt(seen * seen + unseen * unseen);
}

// One cut short of the first training tool to reach the limit.
double Belief::safe_count(float limit) const {
  const Curve& earliest = model_->belief.earliest;
  const float most = earliest.values[(earliest.rows - 1) * earliest.columns];
  return std::floor(earliest.look_up(0, std::min(limit, most), 1) + 1e-3f) - 1;
}

bool Belief::is_due(float limit) const {
  if (goes_by_count())
    return cut_ >= safe_count(limit) ||
           filter_.wear() >= limit + model_->belief.reach * deviation();
  // Early in a life the estimate itself must reach the limit, and not just its margin.
  const double threshold =
      cut_ < safe_count(limit) / 2 && !is_joined_ ? 0 : model_->belief.threshold[footing()];
  return filter_.wear() + filter_.rate() - limit >= threshold * deviation();
}

double Belief::cuts_left(float limit) const {
  // The margin is below zero, and grows with the wear.
  const double margin = model_->belief.threshold[footing()] * deviation(),
               shift = model_->filter.log_shift;
  const double growth = shift > 0 ? margin / (filter_.wear() + shift) : 0;
  const double room = (limit + margin - filter_.rate() - filter_.wear()) / (1 - growth);
  return room / std::max(pace_, model_->belief.usual_pace / 2.);
}

flank_reason Belief::why_unknown() const {
  const BeliefSettings& settings = model_->belief;
  const bool was_just_read = read_at_ >= 0 && float(cut_ - read_at_) <= settings.first_cuts;
  if (cut_ > kOutlived * settings.longest_life && !was_just_read) return FLANK_REASON_OUTLIVED;
  return odd_start_ > settings.first_load_room && read_at_ <= 0 ? FLANK_REASON_UNUSUAL_START
                                                                : FLANK_REASON_NONE;
}

flank_wear Belief::wear(const Limits& limits) const {
  const float limit = limits.limit();
  const double estimate = filter_.wear(), reach = model_->belief.reach * deviation();
  flank_wear wear = unknown_wear(FLANK_REASON_NO_LIMIT);
  wear.estimate = float(estimate);
  wear.low = float(std::max(estimate - reach, 0.));
  wear.high = float(estimate + reach + damage_);
  if (std::isnan(limit)) return wear;
  if (!std::isfinite(wear.high)) return unknown_wear(FLANK_REASON_OUTSIDE_TRAINING);

  const double left = goes_by_count()        ? safe_count(limit) - cut_
                      : left_until_ == limit ? left_
                                             : cuts_left(limit);
  advise_by_cuts_left(wear, is_due(limit) ? 0 : std::max(left, 1.), limits);
  if (goes_by_count()) {
    wear.reason = FLANK_REASON_COUNT;
  } else if (const flank_reason reason = why_unknown()) {
    doubt(wear, reason);
  } else if (wear.advice == FLANK_ADVICE_CONTINUE && estimate + damage_ >= limit) {
    advise(wear, FLANK_ADVICE_CHANGE_SOON, FLANK_REASON_LIMIT);
  }
  return wear;
}

}  // namespace flank
