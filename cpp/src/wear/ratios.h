// A cut's envelope in a form that a sensor's gain hardly touches. For each channel: the logarithm
// of its level, and of each part's size and ripple over that level. Gain changes only the first.
#pragma once

#include <algorithm>

#include "wear/operation_habits.h"

namespace flank {

constexpr int kParts = 10, kMaxRatios = 1 + 2 * kParts;

struct RatioSettings {
  void load(ModelReader& file, const Setup& setup, int bins);

  int bins_in_a_part;  // 0 if cuts are too short to have parts
  int count;           // for each channel
  Table floor;         // keeps the logarithm of a level finite
  Table low, high;     // a row for each ratio
};

class Ratios {
 public:
  void attach(const RatioSettings& settings, int quads) { settings_ = &settings, quads_ = quads; }

  void begin() { std::fill_n(&rows_[0][0], kMaxRatios * kMaxQuads, Quad{}); }
  void take_bin(int bin, const Quad* means, const Quad* variances);
  void finish(const Habit& habit);

  float at(int ratio, int channel) const { return rows_[ratio][channel / kQuad][channel % kQuad]; }
  float* levels() { return reinterpret_cast<float*>(rows_[0]); }

 private:
  const RatioSettings* settings_;
  int quads_;
  Quad rows_[kMaxRatios][kMaxQuads];  // sums of squares, until the cut is finished
};

}  // namespace flank
