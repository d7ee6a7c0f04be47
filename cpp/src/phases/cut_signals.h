// The path of a cut's frames: staged in chunks, then through the checks and the front end.
#pragma once

#include "guard/guard.h"
#include "phases/spindle.h"

namespace flank {

class CutSignals {
 public:
  struct Findings {
    Evidence evidence;
    Verdict verdict;
  };

  explicit CutSignals(Spindle& spindle) : spindle_(spindle) {}

  // `trace` keeps what training needs too.
  void place(Arena& arena, const Setup& setup, bool trace);
  void set_sensitivity(float sensitivity) { guard_.set_sensitivity(sensitivity); }

  void begin(bool follows_on);
  // Once the cut is known to be one, and `tool` has counted it.
  void confirm(Tool& tool);

  // Takes frames up to the end of a chunk or the segmenter's next turn.
  Segmenter::Scan follow(const float* samples, int frames);

  // The next frame is not the one after the last.
  void skip_frames() { unguarded_ = kLookBack; }
  void lose_frames();
  void check_it_moved();  // as the controller ends the cut

  // Its frames are no longer sound or whole: no estimate, no guard and no teaching.
  void spoil(flank_reason reason);
  bool is_spoiled() const { return is_spoiled_; }
  flank_reason problem() const { return problem_; }

  Findings finish_window(Tool* tool);
  // `at_rest` if the load was seen to end.
  void finish_tail(Tool* tool, bool at_rest);

  bool read_band(int channel, flank_band& band) const;
  bool read_trace(size_t index, flank_array& array) const;

 private:
  int keep_sound(const float* samples, int frames);
  void note_feed(int frames);
  void guard(int count);
  void finish_chunk();
  void check_hold();
  void spoil_if_stuck(int channel);
  Evidence estimate();
  Lesson lesson(const Tool* tool) const;
  void book(Tool* tool);

  Spindle& spindle_;
  Estimator* estimator_;
  uint64_t chunk_start_, chunk_end_;                                  // positions
  uint64_t frames_, booked_frames_, held_frames_, unsettled_frames_;  // of the cut so far
  int unguarded_;                                                     // frames still to come
  bool is_chunk_settled_, is_chunk_held_;                             // all through
  flank_reason problem_;  // why there will be no estimate
  bool is_spoiled_, was_judged_, keeps_trace_;
  bool knows_age_;  // the tool's count and the context can be trusted
  Chunk chunk_;
  SensorChecks sensors_;
  Guard guard_;
  Operations::Taken taken_;
  float context_[FLANK_MAX_CONTEXT];
  Name operation_;
  float outputs_[2];           // for a trace: the network's, before the tracker
  float length_and_quiet_[2];  // for training: its length, and the longest share without load
};

}  // namespace flank
