// What the monitor tells: events, status and traces.
#include <cmath>

#include "stream.h"

namespace flank {

flank_event& Stream::emit(flank_event_type type, uint64_t start, uint64_t end) {
  flank_event& event = events_[events_made_++ % kMaxEvents];
  const uint32_t cut = tool_ < 0 ? 0 : tools_[tool_].cuts;
  event = {sizeof event, type, 0, -1, cut, start, end, {}, unknown_wear(FLANK_REASON_NONE)};
  std::memcpy(event.tool, tool_id_, sizeof event.tool);
  return event;
}

void Stream::raise(flank_alarm kind, int channel, uint64_t frame) {
  bool is_news = !is_cutting() || !(cut_.alarms & kind);
  if (kind == FLANK_ALARM_SENSOR_FAULT) {
    // Between cuts, one alarm stands for a whole spell of bad frames.
    if (!is_cutting()) is_news = frame >= fault_until_;
    fault_until_ = frame + next_length() / 4;
  } else {
    latched_ |= kind;
    doubt_tool(FLANK_REASON_ALARM);
    if (tool_ >= 0 && kind == FLANK_ALARM_BREAKAGE) tools_[tool_].is_broken = true;
  }
  if (is_cutting()) cut_.alarms |= kind;
  if (!is_news) return;
  flank_event& event = emit(FLANK_EVENT_ALARM, frame, frame + 1);
  event.alarm = kind;
  event.channel = channel;
}

void Stream::count_cuts(uint64_t cuts) {
  if (tool_ < 0) return;
  tools_[tool_].cuts = uint32_t(std::min<uint64_t>(tools_[tool_].cuts + cuts, UINT32_MAX));
}

void Stream::doubt_count() {
  if (tool_ >= 0) tools_[tool_].count_uncertain = true;
}

// What is known of the tool overrides what one cut says.
flank_wear Stream::qualified(int tool, flank_wear wear) const {
  if (tool < 0) return unknown_wear(no_tool_);
  if (tools_[tool].must_change || tools_[tool].is_broken) {
    wear.advice = FLANK_ADVICE_CHANGE;
    wear.reason = tools_[tool].is_broken ? FLANK_REASON_BREAKAGE : FLANK_REASON_LIMIT;
    wear.remaining_cuts = 0;
  } else if (tools_[tool].count_uncertain && wear.advice != FLANK_ADVICE_UNKNOWN) {
    doubt(wear, FLANK_REASON_COUNT_UNCERTAIN);
  }
  return wear;
}

// The last cut's estimate under the present limit and warning.
flank_wear Stream::advice_now(int tool) const {
  if (tool < 0) return unknown_wear(no_tool_);
  const flank_wear& last = tools_.history(tool).wear;
  const bool is_doubted =
      last.advice == FLANK_ADVICE_UNKNOWN && last.reason != FLANK_REASON_NO_LIMIT;
  if (is_doubted || std::isnan(last.estimate)) return qualified(tool, last);
  const bool is_unjudged = tool == tool_ && in_window() && segmenter_.is_confirmed;
  flank_wear wear = unknown_wear(FLANK_REASON_NONE);
  wear.estimate = last.estimate;
  advise(model_->calibration, limit_now(), warning, tools_[tool].cuts - is_unjudged, wear);
  return qualified(tool, wear);
}

void Stream::doubt_tool(flank_reason reason) {
  if (tool_ >= 0) doubt(tools_.history(tool_).wear, reason);
}

void Stream::report_unseen_cut(flank_reason reason) {
  hidden_.reset();
  count_cuts(1);
  const uint64_t end = frame_ + 1;
  report_cut(unknown_wear(reason), end - std::min<uint64_t>(next_length(), end), end);
}

void Stream::report_cut(flank_wear wear, uint64_t start, uint64_t end) {
  if (tool_ >= 0) {
    tools_[tool_].must_change |= wear.advice == FLANK_ADVICE_CHANGE;
    tools_.history(tool_).wear = wear;
  }
  emit(FLANK_EVENT_CUT, start, end).wear = qualified(tool_, wear);
}

void Stream::describe(flank_status& status) const {
  const bool faulty = (stalled_ && !frames_came_) || frame_ < fault_until_ ||
                      (is_cutting() && cut_.alarms & FLANK_ALARM_SENSOR_FAULT);
  status.frames = frame_;
  status.cutting = is_cutting();
  status.alarms = latched_ | (faulty ? FLANK_ALARM_SENSOR_FAULT : 0);
  status.cuts = tool_ < 0 ? 0 : tools_[tool_].cuts;
  status.tools = tools_.known();
  std::memcpy(status.tool, tool_id_, sizeof status.tool);
  status.wear = advice_now(tool_);
  if (faulty) doubt(status.wear, FLANK_REASON_SENSOR_FAULT);
}

bool Stream::describe_tool(size_t index, flank_status& status) const {
  int tool = 0;
  while (tool < tools_.count && (!tools_[tool].id[0] || index-- > 0)) ++tool;
  if (tool == tools_.count) return false;
  describe(status);
  if (tool == tool_) return true;
  status.cuts = tools_[tool].cuts;
  std::memcpy(status.tool, tools_[tool].id, sizeof status.tool);
  status.wear = advice_now(tool);
  return true;
}

bool Stream::trace_array(size_t index, flank_array& array) const {
  const uint32_t channels = setup().quads() * kQuad;
  const struct {
    const char* name;
    uint32_t rows, columns;
    const void* data;
  } arrays[] = {
      {"values", uint32_t(model_->encoders.count), uint32_t(front_end_.values_per_channel()),
       front_end_.values()},
      {"seen", Sensors::kRows, FLANK_MAX_CHANNELS, sensors_.seen},
      {"length_and_quiet", 1, 2, cut_.length_and_quiet},
      {"levels", kGuardBins, channels, guard_.levels.data},
      {"rises", kGuardBins, channels, guard_.rises.data},
      {"falls", kGuardBins, channels, guard_.falls.data},
      {"excursions", 4, channels, guard_.excursions.data},
  };
  if (!trace_ || index >= sizeof arrays / sizeof arrays[0]) return false;
  const auto& found = arrays[index];
  array = {sizeof array, found.name, FLANK_FLOAT32, found.rows, found.columns, found.data};
  return true;
}

}  // namespace flank
