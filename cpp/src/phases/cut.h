// The turning points of a cut: its start, its confirmation, pauses, and the ends of window and
// tail.
#pragma once

#include "phases/cut_signals.h"

namespace flank {

class Cut {
 public:
  Cut(Spindle& spindle, CutSignals& signals) : spindle_(spindle), signals_(signals) {}

  void configure(const flank_options& options) {
    tells_trace_ = options.trace;
    tells_entry_and_exit_ = options.entry_and_exit;
  }

  void begin();
  // Passes over the load of a cut that was under way when the state was saved.
  void wait_out(uint32_t length);

  // Each returns how many of the frames it took. `wait` is for frames that are not looked at.
  int follow(const float* samples, int frames);
  int wait(int frames);

  // Returns how many of the lost frames lie past the window.
  uint64_t lose(uint64_t frames);
  void interrupt();

 private:
  void start(uint32_t length);
  int follow_pause(const float* samples, int frames);
  void turn(Segmenter::Turn turn);
  void confirm();
  void end_window(flank_reason problem);
  void end_tail(bool at_rest);

  Spindle& spindle_;
  CutSignals& signals_;
  uint64_t start_, window_end_;
  bool is_left_over_, tells_trace_, tells_entry_and_exit_;
};

}  // namespace flank
