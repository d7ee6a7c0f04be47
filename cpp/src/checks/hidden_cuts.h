// Notices cuts that the trigger misses, by the load on the other channels between cuts.
#pragma once

#include "guard/reference.h"
#include "stream/drift.h"

namespace flank {

class HiddenCuts {
 public:
  enum Finding { nothing, under_way, made };

  // After a cut or a break, load counts only once the channel has been seen at rest.
  void reset() { std::fill_n(channels_, FLANK_MAX_CHANNELS, Channel{}); }

  // Null if it is not known what load a cut brings.
  void expect(const Reference* operation) { operation_ = operation; }

  // Takes the block of idle frames that `drift` has just ended.
  Finding take(const Setup& setup, const Drift& drift, uint32_t cut_length);

 private:
  struct Channel {
    bool has_rested;
    float rest;       // its level then: drift would follow the load
    uint64_t loaded;  // frames in a row
  };

  const Reference* operation_;
  Channel channels_[FLANK_MAX_CHANNELS];
};

}  // namespace flank
