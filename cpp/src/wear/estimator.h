// From a cut's frames to evidence: the front end, the encoders and the head of one model.
#pragma once

#include "wear/front_end.h"
#include "wear/head.h"

namespace flank {

// What the network needs of a tool's earlier cuts.
struct EarlierCuts {
  template <typename File>
  void fields(File& file) {
    recent.fields(file);
    loads.fields(file);
  }

  RecentCuts recent;
  Loads loads{};
};

class Estimator {
 public:
  void place(Arena& arena, const Setup& setup, const Encoders& encoders, const HeadWeights& head,
             const Kernels& kernels, bool keep_values);

  FrontEnd& front_end() { return front_end_; }
  const FrontEnd& front_end() const { return front_end_; }

  const float* features() const { return head_.features(); }

  // Once the cut has its number. `earlier` must then stay as it is, until the cut is finished.
  void begin(uint32_t cut, const char* operation, const float* context, EarlierCuts& earlier);
  void catch_up() { head_.catch_up(); }

  // Adds the cut to `earlier`, unless it alarmed.
  Evidence finish(EarlierCuts& earlier, bool has_alarmed);
  Evidence finish_without_signals(flank_reason problem);

 private:
  const Encoders* encoders_;
  uint32_t cut_;
  const Habit* habit_;
  FrontEnd front_end_;
  Head head_;
};

}  // namespace flank
