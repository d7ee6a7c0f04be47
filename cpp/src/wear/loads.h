// A tool's levels in one operation: how they run now, and how they began.
#pragma once

#include "wear/ratios.h"

namespace flank {

struct LoadSettings {
  static constexpr int kInputs = 4;  // to the network, for each channel

  void load(ModelReader& file, const Setup& setup);

  int channels;
  float newest;         // a cut's weight in the running mean
  const float* shares;  // of each channel, in the one number that stands for a cut's load
  float usual_rise;     // of that number in a cut
};

class Loads {
 public:
  // Takes a cut's `levels` and leaves their running means in their place. The `inputs` are rows of
  // levels, means, and each less the first cuts' mean. Returns how far the load has jumped.
  float add(const LoadSettings& settings, const Habit& habit, uint32_t cut, float* levels,
            float* inputs);

  bool is_empty() const { return seen_ == 0; }
  bool follows(const Habit& habit, uint32_t cut) const {
    return seen_ > 0 && cut > last_cut_ && cut - last_cut_ <= habit.longest_gap;
  }
  // NaN until the first cuts are over.
  float first_load(const LoadSettings& settings, const Habit& habit) const;

  template <typename File>
  void fields(File& file) {
    file.whole("loads.seen", seen_);
    file.whole("loads.last_cut", last_cut_);
    file.reals("loads.last", &last_load_, 1);
    file.reals("loads.mean", mean_, FLANK_MAX_CHANNELS);
    file.reals("loads.first", first_, FLANK_MAX_CHANNELS);
    file.require(is_finite());
  }

 private:
  bool is_finite() const;

  uint32_t seen_, last_cut_;
  float last_load_, mean_[FLANK_MAX_CHANNELS], first_[FLANK_MAX_CHANNELS];
};

}  // namespace flank
