#include "checks/guard.h"

#include <cmath>

namespace flank {

void GuardLimits::load(ModelReader& file, const Setup& setup) {
  present = file.has("guard.margins");
  if (!present) return;
  const int channels = setup.channels.count;
  direction = file.table("guard.direction", 1, channels, 1);
  scale = file.table("guard.scale", 1, channels, 1);
  low = file.table("guard.low", kWindowBins, channels, 0);
  high = file.table("guard.high", kWindowBins, channels, 0);
  rise = file.table("guard.rise", kGuardBins, channels, INFINITY);
  fall = file.table("guard.fall", kGuardBins, channels, INFINITY);
  margins = file.table("guard.margins", 4, channels, INFINITY);
}

void Guard::place(Arena& arena, const Setup& setup, const GuardLimits& limits,
                  const Kernels& kernels, bool trace) {
  setup_ = &setup;
  model_ = &limits;
  kernels_ = &kernels;
  quads_ = setup.quads();
  trace_ = trace;
  const auto rows = [&](int count) { return Rows<Quad>{arena.take<Quad>(count * quads_), quads_}; };
  levels = rows(kGuardBins + 1);
  rises = rows(trace * kGuardBins);
  falls = rows(trace * kGuardBins);
  excursions = rows(trace * 4);
}

void Guard::set_sensitivity(float sensitivity) {
  slack_ = 1 / sensitivity;
  // Up to two thirds of a step's limit is what good cuts do; only the rest is margin.
  step_slack_ = (2 + slack_) / 3;
  limits_bin_ = -1;
}

void Guard::begin(uint32_t length, uint32_t settings, const Profiles* profiles) {
  // Without a guard, chunks need only be several, for the sensor checks to compare.
  bins_ = {length, is_used() ? kWindowBins : 8u};
  settings_ = settings;
  limits_bin_ = filling_bin_ = -1;
  relearned_ = profiles && profiles->is_relearned();
  const Quad* found[kProfiles];
  reference_count_ = profiles ? profiles->find(settings, found) : 0;
  for (int i = 0; i < reference_count_; ++i) references_[i] = {found[i], quads_};
  for (int q = 0; q < quads_ && model_->present; ++q) {
    const Quad usual = model_->scale[0][q];
    scale_[q] = reference_count_ ? higher(usual / 4, references_[0][kGuardBins][q]) : usual;
  }
  std::fill(levels[0], levels[kGuardBins], all(NAN));
  if (!trace_) return;
  std::fill(rises[0], rises[kGuardBins], all(NAN));
  std::fill(falls[0], falls[kGuardBins], all(NAN));
  std::fill(excursions[0], excursions[4], all(0));
}

uint64_t Guard::start_chunk(uint64_t position) {
  if (bins_.bin < kGuardBins - 1) bins_.reach(position);
  return bins_.bin < kGuardBins - 1 ? bins_.end : UINT64_MAX;
}

void Guard::set_limits() {
  const int here = limits_bin_ = bin();
  const int before = std::max(here - 1, 0), after = std::min(here + 1, kGuardBins - 1);
  const bool in_window = here < kWindowBins;
  for (int q = 0; q < quads_; ++q) {
    Quad low = all(INFINITY), high = -low;
    for (int i = 0; i < reference_count_; ++i) {
      const Table& cut = references_[i];
      low = lower(lower(lower(low, cut[before][q]), cut[here][q]), cut[after][q]);
      high = higher(higher(higher(high, cut[before][q]), cut[here][q]), cut[after][q]);
    }
    if (reference_count_ < kProfiles || low[0] > high[0]) {
      // When a tool leaves the work is known only from its own cuts.
      low = in_window ? lower(low, model_->low[here][q]) : all(-INFINITY);
      high = in_window ? higher(high, model_->high[here][q]) : all(INFINITY);
    }
    if (here == 0 && setup_->has_trigger()) {  // before the first bin, the tool was idle
      low = lower(low, quad_at(setup_->idle + q * kQuad));
      high = higher(high, quad_at(setup_->idle + q * kQuad));
    }
    Quad step_slack = all(step_slack_);
    if (relearned_ && reference_count_ == 0) {  // this cut shows what the load now is
      low = all(-INFINITY), high = -low;
      step_slack *= 2;
    } else if (relearned_) {
      step_slack *= higher(all(1), scale_[q] / model_->scale[0][q]);
    }
    const Quad unit = scale_[q] * slack_;
    const Quad below = model_->margins[in_window ? 0 : 2][q],
               above = model_->margins[in_window ? 1 : 3][q];
    limits_[q] = {low,
                  high,
                  low - below * unit,
                  high + above * unit,
                  model_->rise[here][q] * step_slack,
                  model_->fall[here][q] * step_slack};
  }
}

// No mean lies outside its samples, so most runs are cleared by their summary alone.
bool Guard::surely_within(const Chunk& chunk, int q, int first) const {
  Quad low = chunk.summary[q].low, high = chunk.summary[q].high;
  for (int back = 1; back <= kLookBack; ++back) {
    low = lower(low, *chunk.quad(q, first - back));
    high = higher(high, *chunk.quad(q, first - back));
  }
  const Limits& limits = limits_[q];
  const Quad rounding = 4e-6f * (magnitude(low) + magnitude(high));
  return !any((low - rounding <= limits.low) | (high + rounding >= limits.high) |
              (chunk.summary[q].step_high + rounding >= limits.rise) |
              (rounding - chunk.summary[q].step_low >= limits.fall));
}

flank_alarm Guard::kind_of_loss(int q, int lane) const {
  // A cut that the controller started, and that has had no load yet, has no tool.
  bool had_load = setup_->has_trigger();
  for (int bin = 0; bin < filling_bin_ && !had_load; ++bin) {
    had_load =
        std::abs(levels[bin][q][lane] - setup_->idle[q * kQuad + lane]) > scale_[q][lane] / 4;
  }
  return had_load ? FLANK_ALARM_BREAKAGE : FLANK_ALARM_MISSING_TOOL;
}

int Guard::find_alarms(int q, const Swings& swings, int frame, int& raised, Alarm* alarms) const {
  const Limits& limits = limits_[q];
  const Lanes below = (swings.low < limits.low) | (-swings.step_low > limits.fall);
  const Lanes above = (swings.high > limits.high) | (swings.step_high > limits.rise);
  int found = 0;
  const auto note = [&](flank_alarm kind, int lane) {
    if (!(raised & kind)) alarms[found++] = {kind, q * kQuad + lane, frame};
    raised |= kind;
  };
  for (int lane = 0; any(below | above) && lane < kQuad; ++lane) {
    const bool load_rises = model_->direction[0][q][lane] > 0;
    if ((load_rises ? below : above)[lane]) note(kind_of_loss(q, lane), lane);
    if ((load_rises ? above : below)[lane]) note(FLANK_ALARM_OVERLOAD, lane);
  }
  return found;
}

int Guard::check(const Chunk& chunk, int first, int count, int raised, Alarm* alarms) {
  if (count <= 0 || !is_used()) return 0;
  if (model_->present && bin() != limits_bin_) set_limits();
  Swings swings;
  int found = 0;
  for (int q = 0, kinds = raised; q < quads_; ++q) {
    if (!trace_ && surely_within(chunk, q, first)) continue;
    kernels_->swings(chunk.quad(q, first), count, swings);
    if (trace_) record(q, swings);
    if (model_->present) found += find_alarms(q, swings, first, kinds, alarms + found);
  }
  if (found == 0) return 0;

  // Only now is it worth going frame by frame, to find where.
  found = 0;
  for (int frame = first; frame < first + count; ++frame) {
    for (int q = 0; q < quads_; ++q) {
      kernels_->swings(chunk.quad(q, frame), 1, swings);
      found += find_alarms(q, swings, frame, raised, alarms + found);
    }
  }
  return found;
}

void Guard::record(int q, const Swings& swings) {
  rises[bin()][q] = higher(swings.step_high, rises[bin()][q]);
  falls[bin()][q] = higher(-swings.step_low, falls[bin()][q]);
  if (!model_->present) return;
  const int row = bin() < kWindowBins ? 0 : 2;
  Quad &below = excursions[row][q], &above = excursions[row + 1][q];
  below = higher(below, (limits_[q].band_low - swings.low) / scale_[q]);
  above = higher(above, (swings.high - limits_[q].band_high) / scale_[q]);
}

void Guard::take(const Chunk& chunk) {
  if (!is_used()) return;
  const bool is_first = bin() != filling_bin_;
  filling_bin_ = bin();
  filled_ = (is_first ? 0 : filled_) + float(chunk.frames);
  for (int q = 0; q < quads_; ++q) {
    Quad& level = levels[filling_bin_][q];
    level = is_first ? chunk.mean(q)
                     : level + (chunk.mean(q) - level) * (float(chunk.frames) / filled_);
  }
}

void Guard::finish(bool at_rest) {
  for (int q = 0; q < quads_ && is_used(); ++q) {
    const Quad idle = quad_at(setup_->idle + q * kQuad);
    Quad load{};
    for (int bin = 0; bin < kWindowBins; ++bin)
      load = higher(load, magnitude(levels[bin][q] - idle));
    levels[kGuardBins][q] = load;
    if (!at_rest) continue;
    // Only the trigger channel is known to be back at its idle level; another may linger.
    const Lanes is_trigger = Lanes{0, 1, 2, 3} + q * kQuad == setup_->trigger;
    const Quad rest = is_trigger ? idle : levels[filling_bin_][q];
    for (int bin = filling_bin_ + 1; bin < kGuardBins; ++bin) levels[bin][q] = rest;
  }
}

void Guard::teach(Profiles& profiles) const {
  if (model_->present) profiles.add(settings_, levels.data);
}

void Profiles::add(uint32_t settings, const Quad* profile) {
  newest_ = (newest_ + 1) % kProfiles;
  count_ += count_ < kProfiles;
  settings_[newest_] = settings;
  std::copy_n(profile, quads_, storage_ + newest_ * quads_);
}

int Profiles::find(uint32_t settings, const Quad** found) const {
  int matches = 0;
  for (int age = 0; age < count_; ++age) {
    const int place = (newest_ + kProfiles - age) % kProfiles;
    if (settings_[place] == settings) found[matches++] = storage_ + place * quads_;
  }
  return matches;
}

}  // namespace flank
