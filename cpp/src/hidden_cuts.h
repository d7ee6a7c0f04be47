// Notices cuts that the trigger misses, by the load on the other channels between cuts.
#pragma once

#include "guard.h"

namespace flank {

class HiddenCuts {
 public:
  enum Finding { nothing, under_way, made };

  // After a cut or a break, load counts only once the channel has been seen at rest.
  void reset() { std::fill_n(channels_, FLANK_MAX_CHANNELS, Channel{}); }

  // Takes each channel's mean over `frames` idle frames, and its drift before them.
  Finding take(const Setup& setup, const GuardLimits& guard, const float* means, const float* drift,
               uint32_t frames, uint32_t cut_length);

 private:
  struct Channel {
    bool has_rested;
    float rest;       // its level then: drift would follow the load
    uint64_t loaded;  // frames in a row
  };

  Channel channels_[FLANK_MAX_CHANNELS];
};

}  // namespace flank
