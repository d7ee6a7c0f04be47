// From a cut's codes to its wear: a GRU beside a linear path, or a softmax over wear states.
#pragma once

#include "wear/encoders.h"
#include "wear/evidence.h"
#include "wear/gru.h"

namespace flank {

constexpr int kMaxRecentCuts = 16;
constexpr int kMaxProducts = 4096;

struct HeadWeights {
  enum Kind { none, wear, states };

  void load(ModelReader& file, const Setup& setup, const Encoders& encoders);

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
  GruWeights cells;
  int recent_cuts;        // that the GRU reads, this one included
  int loads;              // inputs of the linear path, after the products
  bool pads_recent_cuts;  // by repeating the first, so that a short history never looks like youth
  Matrix linear;
  bool logarithmic;
  float log_shift;
};

// The features of a tool's last cuts, oldest first.
class RecentCuts {
 public:
  static size_t floats(const HeadWeights& head) { return (head.recent_cuts - 1) * head.features(); }

  RecentCuts() = default;
  RecentCuts(float* storage, const HeadWeights& head)
      : rows_(storage), width_(head.features()), room_(head.recent_cuts - 1) {}

  void add(const float* features);
  void clear() { count_ = 0; }
  const float* rows() const { return rows_; }
  int count() const { return count_; }

  template <typename File>
  void fields(File& file) {
    file.whole("recent.count", count_, 0, room_);
    file.reals("recent.features", rows_, room_ * width_);
  }

 private:
  float* rows_;
  int width_, room_, count_ = 0;
};

class Head {
 public:
  void place(Arena& arena, const Setup& setup, const HeadWeights& head, const Kernels& kernels);

  // As a cut starts. `recent` must then stay as it is.
  void begin(uint32_t cut, const float* context, const RecentCuts& recent);

  // Takes one earlier cut's GRU step, if any is left. Called now and then during the cut, so that
  // no one call does them all.
  void catch_up() {
    if (earlier_ == 0) return;
    gru_.step(next_earlier_);
    gru_.prepare();
    next_earlier_ += head_->features();
    --earlier_;
  }

  // The codes go first; the rest is ready after begin().
  float* features() const { return features_; }

  float* loads() const { return features_ + head_->features() + head_->products; }

  // As it ends. False if the network's answer is not a number.
  bool finish(Evidence& evidence);
  void remember(RecentCuts& recent) const;

  // Or, for a cut whose signals cannot be used, only the wear expected at its age.
  float expected();

 private:
  void set_conditions(uint32_t cut, const float* context);
  bool estimate_wear(Evidence& evidence);
  float in_target_units(float y) const;
  bool tell_state(Evidence& evidence);

  const Setup* setup_;
  const HeadWeights* head_;
  const Kernels* kernels_;
  Gru gru_;
  const float* next_earlier_;
  int earlier_ = 0, repeats_;
  float *features_, *output_;
};

}  // namespace flank
