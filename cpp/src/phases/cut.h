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

  // Where windows repeat: starts the next at this frame, if the load or the recording goes on.
  bool follow_on(const float* frame);
  void set_running(bool is_running) { is_running_ = is_running; }
  bool is_running() const {
    return is_running_ && spindle_.setup().repeats && !spindle_.setup().has_trigger();
  }

  bool is_under_way() const { return spindle_.segmenter.is_cutting(); }
  bool is_counted() const { return is_counted_; }

  // Passes over the load of a cut that was under way when the state was saved.
  void wait_out(uint32_t length);

  // Each returns how many of the frames it took. `wait` is for frames that are not looked at.
  int follow(const float* samples, int frames);
  int wait(int frames);

  // Returns how many of the lost frames lie past the window.
  uint64_t lose(uint64_t frames);
  void interrupt();
  // The controller says that it is over.
  void end();

 private:
  void start(uint32_t length, bool has_window, bool follows_on);
  int follow_pause(const float* samples, int frames);
  void turn(Segmenter::Turn turn);
  void confirm();
  void end_window(flank_reason problem);
  void end_tail(bool at_rest);

  Spindle& spindle_;
  CutSignals& signals_;
  uint64_t start_, window_end_;
  // A window that follows on is counted as it ends, so what is left over at the end is no cut.
  bool follows_on_, is_counted_ = false;
  bool may_follow_on_ = false;  // with a trigger: a window has just ended
  bool is_running_ = true;      // without one: the controller has not said that the cut is over
  bool is_left_over_, tells_trace_, tells_entry_and_exit_;
};

}  // namespace flank
