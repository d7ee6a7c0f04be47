// A clock is context that counts up through a tool's life, such as minutes in the cut. One that is
// stuck would make a worn tool look new, so each is held to the pace that it kept in training.
#pragma once

#include <cmath>

#include "stream/setup.h"

namespace flank {

struct ClockPaces {
  struct Pace {
    float start;             // the least that it may read
    float slowest, fastest;  // advance in a cut
    float stall;             // cuts for which it may stand still
  };

  void load(ModelReader& file, const Setup& setup, const float* most_context);

  int count;  // of context values
  bool is_clock[FLANK_MAX_CONTEXT];
  uint32_t names[FLANK_MAX_CONTEXT];  // hashed
  Pace paces[FLANK_MAX_CONTEXT];
};

// One tool's clocks. They outlast its model, or retraining would make a wrong one right.
class Clocks {
 public:
  // False if any clock is wrong at the tool's cut number `cut`. One wrong reading is a slip. After
  // two running they stay wrong, since a clock that was reset or stuck looks sound again later.
  bool follow(const ClockPaces& model, uint32_t cut, const float* context);

  template <typename File>
  void fields(File& file) {
    file.wholes("clocks.names", names_, FLANK_MAX_CONTEXT);
    file.reals("clocks.last", last_, FLANK_MAX_CONTEXT);
    file.reals("clocks.on_pace", on_pace_, FLANK_MAX_CONTEXT);
    file.wholes("clocks.on_pace_at", on_pace_at_, FLANK_MAX_CONTEXT);
    file.reals("clocks.jumped_to", jumped_to_, FLANK_MAX_CONTEXT);
    file.whole("clocks.wrong", wrong_, 0, kWrongForGood);
    for (int i = 0; i < FLANK_MAX_CONTEXT; ++i)
      file.require(std::isfinite(last_[i]) && std::isfinite(on_pace_[i]) &&
                   std::isfinite(jumped_to_[i]));
  }

 private:
  static constexpr int kWrongForGood = 2;

  bool take(int i, const ClockPaces::Pace& pace, uint32_t cut, float now);

  uint32_t names_[FLANK_MAX_CONTEXT];       // hashes: another model may have other context
  float last_[FLANK_MAX_CONTEXT];           // the last right reading
  float on_pace_[FLANK_MAX_CONTEXT];        // the last that had kept pace
  uint32_t on_pace_at_[FLANK_MAX_CONTEXT];  // and its cut
  float jumped_to_[FLANK_MAX_CONTEXT];      // no more than `last_`, unless it has just jumped
  int wrong_;                               // cuts running
};

}  // namespace flank
