// Learns the idle level for a model that knows none, from the frames just before its first cut.
#pragma once

#include "stream/setup.h"

namespace flank {

class IdleLevel {
 public:
  // Takes over the setup's idle level and band, if the model leaves them to be learned.
  void attach(Setup& setup);

  bool is_learning() const { return !is_fixed_; }
  void take(const Setup& setup, const float* frame, const float* drift);
  // A cut has come. From here on, a change of level is drift.
  void fix() { is_fixed_ |= blocks_ > 0; }
  // What is small beside the loads of a cut is not.
  void set_bands(const Setup& setup, const Quad* loads);

  template <typename File>
  void fields(File& file) {
    file.whole("idle.is_fixed", is_fixed_);
    file.reals("idle.level", level_, FLANK_MAX_CHANNELS);
    file.reals("idle.band", band_, FLANK_MAX_CHANNELS);
  }

 private:
  bool is_fixed_;
  uint32_t frames_, block_frames_, blocks_;
  float level_[FLANK_MAX_CHANNELS], band_[FLANK_MAX_CHANNELS], newest_[FLANK_MAX_CHANNELS];
  double sums_[FLANK_MAX_CHANNELS];
};

}  // namespace flank
