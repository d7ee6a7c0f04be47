#include "phases/cut.h"

namespace flank {

void Cut::start(uint32_t length, bool has_window, bool follows_on) {
  start_ = spindle_.frame;
  follows_on_ = follows_on;
  is_left_over_ = false;
  spindle_.operation_in_cut = spindle_.operations.name();
  signals_.begin(follows_on);
  spindle_.alarms.begin_cut();
  spindle_.segmenter.begin(length, has_window,
                           spindle_.drift.levels()[spindle_.setup().leading_channel()], follows_on);
  spindle_.drift.interrupt(spindle_.drift_length);
}

void Cut::begin() {
  start(spindle_.length, spindle_.window > 0, false);
  if (const flank_reason reason = spindle_.watchdog.distrust(start_)) signals_.spoil(reason);
  if (spindle_.segmenter.is_confirmed()) confirm();
}

bool Cut::follow_on(const float* frame) {
  const int trigger = spindle_.setup().trigger;
  const bool goes_on =
      std::exchange(may_follow_on_, false) && trigger >= 0
          ? spindle_.segmenter.is_loaded(frame[trigger] - spindle_.drift.levels()[trigger])
          : is_running();
  if (goes_on) start(spindle_.length, true, true);
  return goes_on;
}

void Cut::wait_out(uint32_t length) {
  start(length, true, false);
  spindle_.segmenter.take(Segmenter::confirmed);
  spindle_.segmenter.take(Segmenter::window_end);
  signals_.spoil(FLANK_REASON_INTERRUPTED);
  is_left_over_ = is_counted_ = true;
}

int Cut::follow(const float* samples, int frames) {
  const Segmenter& segmenter = spindle_.segmenter;
  if (segmenter.phase() == Segmenter::paused) return follow_pause(samples, frames);
  const Segmenter::Scan scan = signals_.follow(samples, frames);
  turn(scan.turn);
  // The load may have ended and come again while the trigger channel told nothing.
  if ((segmenter.phase() == Segmenter::tail ||
       (segmenter.is_cutting() && !segmenter.has_window())) &&
      spindle_.watchdog.blind_frames() >= span::changeover(segmenter.length()))
    interrupt();
  return scan.frames;
}

int Cut::follow_pause(const float* samples, int frames) {
  const int trigger = spindle_.setup().trigger, channels = spindle_.setup().channels.count;
  int quiet = 0;
  // Frames after the wait has run out are not this cut's, so it is enough to look a little ahead.
  while (trigger >= 0 && quiet < std::min(frames, kChunkFrames) &&
         !spindle_.segmenter.crosses(samples[quiet * channels + trigger] -
                                     spindle_.drift.levels()[trigger])) {
    ++quiet;
  }
  if (quiet > 0) return wait(quiet);
  turn(Segmenter::resume);
  return 0;
}

int Cut::wait(int frames) {
  const Segmenter::Scan scan = spindle_.segmenter.wait(frames, spindle_.gate.is_open());
  spindle_.frame += scan.frames;
  signals_.skip_frames();
  turn(scan.turn);
  return scan.frames;
}

uint64_t Cut::lose(uint64_t frames) {
  Segmenter& segmenter = spindle_.segmenter;
  signals_.lose_frames();
  if (!segmenter.is_confirmed()) turn(Segmenter::confirmed);
  const uint64_t past_window = segmenter.skip(frames);
  spindle_.frame += frames - past_window;
  if (segmenter.is_window_full()) turn(Segmenter::window_end);
  spindle_.frame += past_window;
  // Any load after this much may be another cut's, and counting one too many is the safe mistake.
  if (segmenter.is_cutting() && past_window >= span::changeover(segmenter.length())) interrupt();
  return past_window;
}

void Cut::interrupt() {
  const Segmenter& segmenter = spindle_.segmenter;
  may_follow_on_ = false;
  if (!segmenter.is_cutting()) return;
  if (!segmenter.is_confirmed()) return turn(Segmenter::blip);
  // Without a window, a cut is whole unless it is known to last much longer.
  const bool is_whole =
      !segmenter.has_window() &&
      (spindle_.is_learning() || segmenter.position() >= span::nearly_all(segmenter.length()));
  if (segmenter.in_window()) end_window(is_whole ? FLANK_REASON_NONE : FLANK_REASON_INTERRUPTED);
  end_tail(false);
}

void Cut::end() {
  is_running_ = false;
  if (!spindle_.segmenter.in_window()) return;
  signals_.check_it_moved();
  turn(Segmenter::short_cut);
}

void Cut::turn(Segmenter::Turn turn) {
  switch (turn) {
    case Segmenter::none:
      return;
    case Segmenter::window_end:
      end_window(FLANK_REASON_NONE);
      may_follow_on_ = spindle_.setup().repeats;
      if (may_follow_on_ || !spindle_.setup().has_trigger()) end_tail(false);
      return;
    case Segmenter::short_cut:
      end_window(spindle_.segmenter.has_window() ? FLANK_REASON_SHORT_CUT : FLANK_REASON_NONE);
      return end_tail(false);
    case Segmenter::tail_end:
      if (spindle_.segmenter.in_window()) end_window(FLANK_REASON_NONE);
      return end_tail(true);
    case Segmenter::confirmed:
      confirm();
      break;
    case Segmenter::amplifier_reset:
      spindle_.drift.forget();
      break;
    case Segmenter::pause:
      signals_.skip_frames();
      break;
    case Segmenter::blip:
    case Segmenter::resume:
      break;
  }
  spindle_.segmenter.take(turn);
}

// The cut is counted now, so that nothing which happens to it later can lose the count.
void Cut::confirm() {
  is_counted_ = true;
  spindle_.announcement.withdraw();
  spindle_.hidden_cuts.reset();
  spindle_.type->idle.fix();
  if (!signals_.is_spoiled()) spindle_.alarms.end_fault();
  if (Tool* tool = spindle_.tools.current()) {
    tool->hold_to_limit();
    tool->count(1);
    signals_.confirm(*tool);
  }
  if (tells_entry_and_exit_) spindle_.add_event(FLANK_EVENT_ENTRY, start_, spindle_.frame);
}

void Cut::end_window(flank_reason problem) {
  if (follows_on_ && problem != FLANK_REASON_NONE) return;
  if (follows_on_) confirm();
  window_end_ = spindle_.frame;
  if (problem != FLANK_REASON_NONE) signals_.spoil(problem);
  const CutSignals::Findings found = signals_.finish_window(spindle_.tools.current());
  flank_event& event = spindle_.report_cut(found.evidence, start_, window_end_);
  event.load = found.verdict.load;
  event.warning = found.verdict.warning;
  spindle_.segmenter.take(Segmenter::window_end);
}

void Cut::end_tail(bool at_rest) {
  spindle_.segmenter.take(Segmenter::tail_end);
  spindle_.gate.note_cut();
  spindle_.feed.disbelieve(false);
  if (!std::exchange(is_counted_, false) || is_left_over_) return;
  signals_.finish_tail(spindle_.tools.current(), at_rest);
  spindle_.expect();
  if (tells_entry_and_exit_) spindle_.add_event(FLANK_EVENT_EXIT, start_, spindle_.frame);
  if (tells_trace_)
    spindle_.add_event(FLANK_EVENT_TRACE, start_, window_end_).wear.reason = signals_.problem();
}

}  // namespace flank
