#include "guard.h"

#include <cmath>

namespace flank {
namespace {

enum Side { kBelow = 1, kAbove = 2 };

// The second value may be NaN, which is passed over.
float lower(float a, float b) { return b < a ? b : a; }
float higher(float a, float b) { return b > a ? b : a; }

}  // namespace

void GuardLimits::load(Sections& file, const Setup& setup) {
  present = file.has("guard.margins");
  if (!present) return;
  const int channels = setup.channels.count;
  direction = file.floats("guard.direction", 1, channels);
  scale = file.floats("guard.scale", 1, channels);
  low = file.floats("guard.low", kWindowBins, channels, Sections::may_be_infinite);
  high = file.floats("guard.high", kWindowBins, channels, Sections::may_be_infinite);
  rise = file.floats("guard.rise", kGuardBins, channels, Sections::may_be_infinite);
  fall = file.floats("guard.fall", kGuardBins, channels, Sections::may_be_infinite);
  margins = file.floats("guard.margins", 4, channels, Sections::may_be_infinite);
}

void Guard::place(Arena& arena, const Setup& setup, const GuardLimits& limits,
                  const Kernels& kernels, bool trace) {
  setup_ = &setup;
  model_ = &limits;
  kernels_ = &kernels;
  channels_ = setup.channels.count;
  trace_ = trace;
  levels_ = arena.take<float>(profile_size(setup));
  rises_ = arena.take<float>(trace ? kGuardBins * channels_ : 0);
  falls_ = arena.take<float>(trace ? kGuardBins * channels_ : 0);
  excursions_ = arena.take<float>(trace ? 4 * channels_ : 0);
}

void Guard::begin(uint32_t length, uint32_t settings, const Profiles* profiles,
                  const float* levels) {
  bins_ = {length, kWindowBins};
  settings_ = settings;
  limits_bin_ = filling_bin_ = -1;
  reference_count_ = 0;
  for (uint32_t i = 0; profiles && i < profiles->count; ++i) {
    if (profiles->settings[i] == settings)
      references_[reference_count_++] = levels + i * profile_size(*setup_);
  }
  for (int c = 0; c < channels_ && model_->present; ++c) {
    const float usual = model_->scale[c];
    scale_[c] =
        reference_count_ ? higher(usual / 4, references_[0][kGuardBins * channels_ + c]) : usual;
  }
  std::fill_n(levels_, profile_size(*setup_), NAN);
  if (!trace_) return;
  std::fill_n(rises_, kGuardBins * channels_, NAN);
  std::fill_n(falls_, kGuardBins * channels_, NAN);
  std::fill_n(excursions_, 4 * channels_, 0.f);
}

int Guard::bin_at(uint64_t position) const {
  return position >= 2 * uint64_t(bins_.length) ? kGuardBins - 1 : bins_.at(position);
}

uint64_t Guard::next_edge(uint64_t position) const {
  const int bin = bin_at(position);
  return bin == kGuardBins - 1 ? UINT64_MAX : bins_.start(bin + 1);
}

void Guard::set_limits(int bin) {
  limits_bin_ = bin;
  const float* margins = model_->margins + (bin < kWindowBins ? 0 : 2 * channels_);
  const int before = std::max(bin - 1, 0) * channels_, here = bin * channels_,
            after = std::min(bin + 1, kGuardBins - 1) * channels_;
  const float slack = 1 / sensitivity_;
  // Up to two thirds of a step's limit is what good cuts do; only the rest is margin.
  const float step_slack = (2 + slack) / 3;
  for (int c = 0; c < channels_; ++c) {
    float low = INFINITY, high = -INFINITY;
    // A channel that training found too unsteady for a band has only its steps watched.
    const bool banded = trace_ || margins[c] < INFINITY || margins[channels_ + c] < INFINITY;
    for (int i = 0; i < reference_count_ && banded; ++i) {
      const float* levels = references_[i] + c;
      low = lower(lower(lower(low, levels[before]), levels[here]), levels[after]);
      high = higher(higher(higher(high, levels[before]), levels[here]), levels[after]);
    }
    if (reference_count_ < kProfiles || low > high) {
      // When a tool leaves the work is known only from its own cuts.
      low = bin < kWindowBins ? lower(low, model_->low[here + c]) : -INFINITY;
      high = bin < kWindowBins ? higher(high, model_->high[here + c]) : INFINITY;
    }
    const float unit = scale_[c] * slack;
    limits_[c] = {low,
                  high,
                  low - margins[c] * unit,
                  high + margins[channels_ + c] * unit,
                  model_->rise[here + c] * step_slack,
                  model_->fall[here + c] * step_slack};
  }
}

// No mean lies outside its samples, so most runs are cleared by their extremes alone.
bool Guard::surely_within(const Piece& piece, int q, int first) const {
  Summary before;
  kernels_->summarise(piece.quad(q, first - kLookBack - 1), kLookBack + 1, before);
  bool within = true;
  for (int c = q * kQuad; c < std::min(channels_, (q + 1) * kQuad); ++c) {
    const float low = std::min(piece.low(c), before.low[c % kQuad]);
    const float high = std::max(piece.high(c), before.high[c % kQuad]);
    const Limits& limits = limits_[c];
    const float rounding = 1e-6f * (std::abs(low) + std::abs(high));
    within &= (low - rounding > limits.low) & (high + rounding < limits.high) &
              (high - low + rounding < std::min(limits.rise, limits.fall));
  }
  return within;
}

int Guard::excess(int channel, const Swings& swings) const {
  const Limits& limits = limits_[channel];
  const int lane = channel % kQuad;
  return kBelow * (swings.low[lane] < limits.low || -swings.step_low[lane] > limits.fall) +
         kAbove * (swings.high[lane] > limits.high || swings.step_high[lane] > limits.rise);
}

flank_alarm Guard::kind_of(int channel, int side) const {
  if ((side == kAbove) == (model_->direction[channel] > 0)) return FLANK_ALARM_OVERLOAD;
  if (setup_->has_trigger()) return FLANK_ALARM_BREAKAGE;
  // A cut that the controller started, and that has had no load yet, has no tool.
  for (int bin = 0; bin < filling_bin_; ++bin) {
    const float load = std::abs(levels_[bin * channels_ + channel] - setup_->idle[channel]);
    if (load > scale_[channel] / 4) return FLANK_ALARM_BREAKAGE;
  }
  return FLANK_ALARM_MISSING_TOOL;
}

int Guard::locate(const Piece& piece, int first, int count, int raised, Alarm* alarms) const {
  int found = 0;
  for (int frame = first; frame < first + count; ++frame) {
    Swings swings;
    for (int c = 0; c < channels_; ++c) {
      if (c % kQuad == 0) kernels_->swings(piece.quad(c / kQuad, frame), 1, swings);
      for (int side : {kBelow, kAbove}) {
        if (!(excess(c, swings) & side) || raised & kind_of(c, side)) continue;
        alarms[found] = {kind_of(c, side), c, frame};
        raised |= alarms[found++].kind;
      }
    }
  }
  return found;
}

int Guard::check(const Piece& piece, int first, int count, uint64_t position, int raised,
                 Alarm* alarms) {
  if (count <= 0 || !(model_->present || trace_)) return 0;
  const int bin = bin_at(position);
  if (model_->present && bin != limits_bin_) set_limits(bin);
  int kinds = 0;
  for (int q = 0; q < piece.quads; ++q) {
    if (!trace_ && count > 4 * kLookBack && surely_within(piece, q, first)) continue;
    Swings swings;
    kernels_->swings(piece.quad(q, first), count, swings);
    if (trace_) record(q, bin, swings);
    for (int c = q * kQuad; c < std::min(channels_, (q + 1) * kQuad) && model_->present; ++c) {
      const int sides = excess(c, swings);
      if (sides & kBelow) kinds |= kind_of(c, kBelow);
      if (sides & kAbove) kinds |= kind_of(c, kAbove);
    }
  }
  return kinds & ~raised ? locate(piece, first, count, raised, alarms) : 0;
}

void Guard::record(int q, int bin, const Swings& swings) {
  float* below = excursions_ + (bin < kWindowBins ? 0 : 2 * channels_);
  float* above = below + channels_;
  for (int c = q * kQuad, lane = 0; c < channels_ && lane < kQuad; ++c, ++lane) {
    const int at = bin * channels_ + c;
    rises_[at] = higher(swings.step_high[lane], rises_[at]);
    falls_[at] = higher(-swings.step_low[lane], falls_[at]);
    if (!model_->present) continue;
    below[c] = higher(below[c], (limits_[c].band_low - swings.low[lane]) / scale_[c]);
    above[c] = higher(above[c], (swings.high[lane] - limits_[c].band_high) / scale_[c]);
  }
}

void Guard::take(const Piece& piece, uint64_t position) {
  const int bin = bin_at(position);
  if (bin != filling_bin_) {
    filling_bin_ = bin;
    filled_ = 0;
    std::fill_n(totals_, channels_, 0.);
  }
  filled_ += piece.frames;
  const double per_frame = 1 / filled_;
  for (int c = 0; c < channels_; ++c) {
    totals_[c] += piece.total(c);
    levels_[bin * channels_ + c] = float(totals_[c] * per_frame);
  }
}

void Guard::finish(bool at_rest) {
  float* loads = levels_ + kGuardBins * channels_;
  for (int c = 0; c < channels_; ++c) {
    const float idle = setup_->idle[c];
    float load = 0, last = NAN;
    for (int bin = 0; bin < kWindowBins; ++bin)
      load = higher(load, std::abs(levels_[bin * channels_ + c] - idle));
    loads[c] = load;
    // Only the trigger channel is known to be back at its idle level; another may linger.
    if (at_rest) last = c == setup_->trigger ? idle : levels_[filling_bin_ * channels_ + c];
    for (int bin = filling_bin_ + 1; bin < kGuardBins; ++bin) levels_[bin * channels_ + c] = last;
  }
}

void Guard::teach(Profiles& profiles, float* levels) const {
  if (!model_->present) return;
  const size_t size = profile_size(*setup_);
  std::copy_backward(levels, levels + (kProfiles - 1) * size, levels + kProfiles * size);
  std::copy_backward(profiles.settings, profiles.settings + kProfiles - 1,
                     profiles.settings + kProfiles);
  std::copy_n(levels_, size, levels);
  profiles.settings[0] = settings_;
  profiles.count = std::min<uint32_t>(profiles.count + 1, kProfiles);
}

}  // namespace flank
