#include "phases/idle.h"

namespace flank {
namespace {

void note_blindness(Spindle& spindle, bool is_sound) {
  const uint64_t blind = spindle.watchdog.blind_frames();
  const uint32_t length = span::blindness(spindle.length);
  if (blind >= length || !is_sound) {
    spindle.raise(FLANK_ALARM_SENSOR_FAULT, spindle.setup().trigger, spindle.frame);
    spindle.watchdog.distrust_starts_until(spindle.frame + 1, FLANK_REASON_SENSOR_FAULT);
  }
  if (blind == length) spindle.report_unseen_cut(FLANK_REASON_SENSOR_FAULT);
  if (blind == span::several_cuts(length)) spindle.doubt_count();
}

bool starts_cut(Spindle& spindle, const float* frame, bool is_sound) {
  const Setup& setup = spindle.setup();
  is_sound = is_sound || spindle.model().sensors.is_sound(setup.trigger, frame[setup.trigger]);
  spindle.drift.confirm(setup, frame);
  const float sample = frame[setup.trigger] - spindle.drift.levels()[setup.trigger];
  const bool is_stuck = spindle.watchdog.is_stuck(setup, spindle.model().sensors, frame);
  const bool starts = is_sound && spindle.segmenter.crosses(sample);
  const bool tells = starts || (is_sound && !is_stuck);
  spindle.watchdog.note_trigger(tells);
  if (is_sound && !starts) spindle.segmenter.pass(sample);
  if (!tells) note_blindness(spindle, is_sound);
  return starts;
}

void look_for_hidden_cut(Spindle& spindle) {
  const HiddenCuts::Finding finding =
      spindle.hidden_cuts.take(spindle.setup(), spindle.drift, spindle.length);
  if (finding == HiddenCuts::under_way) spindle.doubt_wear(FLANK_REASON_NO_TRIGGER);
  if (finding == HiddenCuts::made) spindle.report_unseen_cut(FLANK_REASON_NO_TRIGGER);
}

}  // namespace

Idled watch_idle(Spindle& spindle, const float* samples, int frames) {
  const Setup& setup = spindle.setup();
  const int channels = setup.channels.count;
  int done = 0;
  for (; done < frames && !spindle.events.any(); ++done, ++spindle.frame, samples += channels) {
    const int unsound = spindle.model().sensors.unsound(samples, channels);
    if (setup.has_trigger() && starts_cut(spindle, samples, unsound < 0)) return {done, true};
    if (unsound >= 0) {
      spindle.raise(FLANK_ALARM_SENSOR_FAULT, unsound, spindle.frame, samples[unsound]);
    } else if (spindle.type->idle.is_learning()) {
      spindle.type->idle.take(setup, samples, spindle.drift.levels());
    } else if (setup.has_trigger() && spindle.drift.add(setup, samples)) {
      look_for_hidden_cut(spindle);  // without a trigger, these frames may well be under load
    }
    // In a hold the load cannot come.
    if (!spindle.feed.is_held() && spindle.announcement.runs_out())
      spindle.raise(FLANK_ALARM_MISSING_TOOL, setup.trigger, spindle.frame, samples[setup.trigger],
                    setup.threshold + spindle.drift.levels()[setup.trigger]);
  }
  return {done, false};
}

}  // namespace flank
