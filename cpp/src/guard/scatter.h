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
  float most_level = INFINITY;  // that the scatter alone may excuse
};

class Scatter {
 public:
  void begin(float ripple_frames);
  // Edges differ from each other by more than the cuts of one do.
  void begin_between_edges(const Scatter& within_one);
  void take(const Difference& difference, int quads);
  flank_warning judge(const Difference& difference, int lead, int quads, Allowance more) const;

  Quad of_level(int q) const { return root(level_[q] + trend_[q] * trend_[q]); }

  template <typename File>
  void fields(File& file, const char* name) {
    file.group(name, [&](auto& group) {
      group.whole("count", count_);
      group.reals("trend", reinterpret_cast<float*>(trend_), FLANK_MAX_CHANNELS);
      group.reals("level", reinterpret_cast<float*>(level_), FLANK_MAX_CHANNELS);
      group.reals("ripple", reinterpret_cast<float*>(ripple_), FLANK_MAX_CHANNELS);
      group.reals("shape", shape_, kGuardBins);
    });
  }

 private:
  uint32_t count_;
  Quad trend_[kMaxQuads];  // the mean difference in level, since wear keeps a cut ahead of the last
  // Mean squares of the recent differences, less that.
  Quad level_[kMaxQuads], ripple_[kMaxQuads];
  float shape_[kGuardBins];
};

}  // namespace flank
