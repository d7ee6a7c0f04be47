// Says "stop now": at every frame a short moving mean must keep to the band.
#pragma once

#include "guard/band.h"
#include "guard/learner.h"

namespace flank {

class Guard {
 public:
  struct Alarm {
    flank_alarm kind;
    int channel;
    int frame;  // in the chunk
    float value, limit;
  };

  void place(Arena& arena, int quads) { tally_.place(arena, quads); }
  void set_sensitivity(float sensitivity) { slack_ = 1 / sensitivity; }
  float slack() const { return slack_; }

  // A `window` of 0 lasts as long as the load. The rest is as for Learner.
  void begin(const Setup& setup, const Kernels& kernels, uint32_t window, Reference& operation,
             Edge& edge, bool is_new, bool is_overload_latched);
  static uint32_t grid(const Setup& setup, const Reference& operation, uint32_t window);

  // A chunk starts at `position`. Returns where it must end, at the latest.
  uint64_t start_chunk(uint64_t position) { return tally_.start_chunk(position); }

  // Looks at `count` frames of the chunk from `first` on, which its summary covers. Returns how
  // many alarms it wrote, at most three, in order, leaving out the kinds in `raised`.
  int check(const Chunk& chunk, int first, int count, const Feed& feed, int raised, Alarm* alarms);

  // A whole chunk that was cut at a settled feed, or else in a settled hold or crawl. Of that,
  // returns the channel that shows the tool to be cutting faster, or -1.
  void take(const Chunk& chunk, const Feed& feed);
  int find_load_in_hold(const Chunk& chunk, const Feed::Span& feed) const;
  bool has_taken_any() const { return tally_.loads.extent() > 0; }

  Verdict finish_window(Lesson lesson) { return learner_.judge(tally_, lesson, slack_); }
  // `at_rest` if the load was seen to end.
  void finish_tail(uint64_t length, bool at_rest, Lesson lesson);

  const Quad* peak() const { return tally_.peak; }

 private:
  bool surely_within(const Chunk& chunk, int q, int first) const;
  int find_alarms(int q, const Swings& swings, int frame, int& raised, Alarm* alarms) const;
  flank_alarm kind_of_loss(int channel) const;

  const Setup* setup_;
  const Kernels* kernels_;
  int quads_, lead_;
  bool is_armed_, has_window_, are_limits_exact_;
  int limits_bin_;
  uint32_t limits_feed_;  // its count of changes
  float slack_ = 1, last_load_;
  Band::Limits limits_[kMaxQuads];
  Quad seen_[kMaxQuads];  // the cut's peak as those were set
  Tally tally_;
  Band band_;
  Learner learner_;
};

}  // namespace flank
