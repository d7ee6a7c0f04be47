#include "phases/spindle.h"

namespace flank {

void Spindle::attach(const flank_model& next, Quad* histories) {
  segmenter.attach(next.setup);
  context.attach(next.setup);
  limits.attach(next.calibration);
  tools.attach(next, histories);
  drift.interrupt(context.length());
  if (model) drift.move(setup(), next.setup);
  hidden_cuts.reset();
  model = &next;
}

void Spindle::raise(flank_alarm kind, int channel, uint64_t at) {
  if (kind != FLANK_ALARM_SENSOR_FAULT) doubt_wear(FLANK_REASON_ALARM);
  if (kind == FLANK_ALARM_BREAKAGE && tools.current()) tools.current()->note_breakage();
  if (!alarms.raise(kind, at, context.length(), segmenter.is_cutting())) return;
  flank_event& event = events.add(FLANK_EVENT_ALARM, tools, at, at + 1);
  event.alarm = kind;
  event.channel = channel;
}

void Spindle::report_cut(const Evidence& evidence, uint64_t start, uint64_t end) {
  if (tools.current()) tools.current()->note_cut(evidence, limits);
  events.add(FLANK_EVENT_CUT, tools, start, end).wear = wear_of(tools.current());
}

void Spindle::report_reading(float wear_mm) {
  Tool* tool = tools.current();
  const bool is_refused = tool && !tool->note_reading(wear_mm, limits, model->calibration.is_in_mm);
  flank_event& event = events.add(FLANK_EVENT_READING, tools, frame, frame);
  event.reading = wear_mm;
  event.wear = wear_of(tool);
  if (is_refused) event.wear.reason = FLANK_REASON_IMPLAUSIBLE;
}

void Spindle::report_unseen_cut(flank_reason reason) {
  hidden_cuts.reset();
  if (tools.current()) tools.current()->count(1);
  const uint64_t end = frame + 1;
  report_cut(Evidence(reason), end - std::min<uint64_t>(context.length(), end), end);
}

void Spindle::doubt_wear(flank_reason reason) {
  if (tools.current()) tools.current()->doubt_wear(reason);
}

void Spindle::doubt_count() {
  if (tools.current()) tools.current()->doubt_count();
}

flank_status Spindle::status(const Tool* tool) const {
  flank_status status{};
  tool = tool ? tool : tools.current();
  const bool has_fault = watchdog.is_stalled() || alarms.has_fault(frame, segmenter.is_cutting());
  status.frames = frame;
  status.cutting = segmenter.is_cutting();
  status.alarms = alarms.latched() | (has_fault ? FLANK_ALARM_SENSOR_FAULT : 0);
  status.cuts = tool ? tool->cuts() : 0;
  status.tools = uint32_t(tools.known());
  std::memcpy(status.tool, tool ? tool->id() : tools.current_id(), sizeof status.tool);
  status.wear = wear_of(tool);
  if (has_fault && tool == tools.current()) doubt(status.wear, FLANK_REASON_SENSOR_FAULT);
  return status;
}

}  // namespace flank
