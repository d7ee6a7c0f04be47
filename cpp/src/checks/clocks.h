// A clock is context that counts up through a tool's life, such as minutes in the cut. One that is
// stuck would make a worn tool look new, so each is held to the pace that it kept in training.
#pragma once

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
  Pace paces[FLANK_MAX_CONTEXT];
};

// One tool's clocks, each as of the last cut at which it had kept pace.
class Clocks {
 public:
  // False if any clock is wrong at the tool's cut number `cut`.
  bool follow(const ClockPaces& model, uint32_t cut, const float* context);

  template <typename File>
  void fields(File& file) {
    file.reals("clocks.elapsed", elapsed_, FLANK_MAX_CONTEXT);
    file.wholes("clocks.cuts", cuts_, FLANK_MAX_CONTEXT);
  }

 private:
  float elapsed_[FLANK_MAX_CONTEXT];  // since its start
  uint32_t cuts_[FLANK_MAX_CONTEXT];
};

}  // namespace flank
