// From a cut's codes to its wear: a GRU beside a linear path, or a softmax over wear states.
#pragma once

#include "gru.h"
#include "setup.h"

namespace flank {

constexpr int kMaxWindow = 16;
constexpr int kMaxProducts = 4096;

struct Head {
  enum Kind { none, wear, states };

  void load(Sections& file, const Setup& setup, int codes);

  // What a tool remembers of each earlier cut.
  int features() const { return codes + conditions; }

  Kind kind;
  int codes;
  Layer output;
  Names state_names;

  int conditions;  // the cut number, then the context with categories as one-hot
  const float *low, *high, *shift, *centre, *scale;
  int products;
  const float* pairs;
  GruCells cells;
  int window;
  Matrix linear;
  bool logarithmic;
  float log_shift;
};

class Network {
 public:
  void place(Arena& arena, const Setup& setup, const Head& head, const Kernels& kernels);

  // As a cut starts, with the features of the `earlier` cuts, which must then stay as they are.
  void begin(uint32_t cut, const float* context, const float* history, int earlier);

  // Takes one earlier cut's GRU step, if any is left. Called now and then during the cut, so that
  // no one call does them all.
  void catch_up() {
    if (earlier_ == 0) return;
    gru_.step(history_);
    gru_.prepare();
    history_ += head_->features();
    --earlier_;
  }

  // The codes go first; the rest is ready after begin().
  float* features() const { return features_; }

  // As it ends. False if the network's answer is not a number.
  bool finish(flank_wear& wear);

 private:
  void set_conditions(uint32_t cut, const float* context);
  bool estimate_wear(flank_wear& wear);
  bool tell_state(flank_wear& wear);

  const Setup* setup_;
  const Head* head_;
  const Kernels* kernels_;
  Gru gru_;
  const float* history_;
  int earlier_ = 0;
  float *features_, *output_;
};

}  // namespace flank
