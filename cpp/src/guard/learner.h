// Judges a cut against those before it, and learns from it.
#pragma once

#include "guard/reference.h"
#include "guard/tally.h"

namespace flank {

struct Verdict {
  flank_warning warning = FLANK_WARNING_NONE;
  float load = NAN;  // over that of the edge's first cuts
};

// What a cut may teach.
enum class Lesson { nothing, overload, sound };

class Learner {
 public:
  // `is_new` if the edge was followed from its first cut.
  void begin(const Setup& setup, Reference& operation, Edge& edge, bool is_new,
             bool is_overload_latched);

  // As the window ends, and then as the tail does.
  Verdict judge(Tally& cut, Lesson lesson, float slack);
  void teach(Tally& cut, uint64_t length, bool has_window, Lesson lesson);

 private:
  enum Likeness { like_usual, like_other, like_neither };

  const Profile& usual() const { return edge_->has_usual() ? edge_->usual : operation_->start; }
  Scatter& scatter() const {
    return edge_->has_usual() ? operation_->scatter : operation_->edge_scatter;
  }
  float measure_load(const Tally& cut, Lesson lesson);
  bool agrees_so_far(const Tally& cut, uint32_t length) const;
  void learn_operation(Tally& cut, uint32_t length, bool has_window);
  void relearn(Tally& cut, uint32_t length, bool has_window);
  void follow(const Tally& cut, uint32_t length);
  void note_change(const Tally& cut, Lesson lesson);
  void adopt_other();
  void learn_scatter(const Tally& cut);
  void learn_steps(const Tally& cut);

  const Setup* setup_;
  Reference* operation_;
  Edge* edge_;
  bool is_new_, is_relearning_;
  Likeness likeness_;
  Difference difference_;  // from the usual cut
  float other_gain_, load_before_;
};

}  // namespace flank
