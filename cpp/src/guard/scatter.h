// How one cut differs from another, and how much good cuts do.
#pragma once

#include "guard/profile.h"

namespace flank {

// Logarithms of ratios; NaN where the two cannot be compared.
struct Difference {
  Difference() = default;
  Difference(const Profile& cut, const Profile& reference, int lead);

  float gain;  // of the lead channel: the ratio itself
  Quad level[kMaxQuads], ripple[kMaxQuads];
  int bins;
  float shape[kGuardBins];  // of the lead channel's level just after a bin's start, to just before
};

// What is added to the limits of a warning, and what they are then multiplied by.
struct Allowance {
  float level, ripple, shape, slack;
};

class Scatter {
 public:
  void begin(float ripple_frames);
  void take(const Difference& difference, int quads);
  flank_warning judge(const Difference& difference, int lead, int quads, Allowance more) const;

  Quad of_level(int q) const { return root(level_[q]); }

  template <typename File>
  void fields(File& file) {
    file.whole("scatter.count", count_);
    file.reals("scatter.level", reinterpret_cast<float*>(level_), FLANK_MAX_CHANNELS);
    file.reals("scatter.ripple", reinterpret_cast<float*>(ripple_), FLANK_MAX_CHANNELS);
    file.reals("scatter.shape", shape_, kGuardBins);
  }

 private:
  // Mean squares of the recent differences.
  uint32_t count_;
  Quad level_[kMaxQuads], ripple_[kMaxQuads];
  float shape_[kGuardBins];
};

}  // namespace flank
