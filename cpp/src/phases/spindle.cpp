#include "phases/spindle.h"

namespace flank {

void Spindle::cue() {
  const ToolType* before = type;
  type = tools.current_type() ? tools.current_type() : &magazine[Magazine::kDefault];
  operations.cue(*type, tools.current_id());
  window = setup().window_of(operations.name().text, type->context.length());
  expect();
  if (type != before) {
    segmenter.attach(setup());
    hidden_cuts.reset();
    if (!setup().has_trigger()) drift.forget();
  }
  if (type != before || !drift.has_begun()) drift.interrupt(drift_length);
}

void Spindle::expect() {
  const Reference* reference = operations.reference();
  const uint32_t known = window ? window : reference ? reference->length : 0;
  length = known ? known : span::first_guess(setup().sample_rate_hz);
  drift_length = known ? known : span::long_guess(setup().sample_rate_hz);
  // Without a window nobody has vouched that the other channels are still between cuts.
  hidden_cuts.expect(window && !is_learning() ? reference : nullptr);
}

void Spindle::attach(const ToolType& changed) {
  tools.attach(magazine, changed.name);
  operations.attach(changed);
  if (type == &changed) type = nullptr;
  cue();
}

flank_event& Spindle::add_event(flank_event_type kind, uint64_t start, uint64_t end) {
  const Name& operation = segmenter.is_cutting() ? operation_in_cut : operations.name();
  return events.add(kind, tools, operation, start, end);
}

void Spindle::raise(flank_alarm kind, int channel, uint64_t at, float value, float limit) {
  if (kind != FLANK_ALARM_SENSOR_FAULT) doubt_wear(FLANK_REASON_ALARM);
  if (kind == FLANK_ALARM_BREAKAGE && tools.current()) tools.current()->note_breakage();
  // Or the tool did cut, and it is the trigger that failed.
  if (kind == FLANK_ALARM_MISSING_TOOL) doubt_count();
  if (!alarms.raise(kind, at, length, segmenter.is_cutting())) return;
  flank_event& event = add_event(FLANK_EVENT_ALARM, at, at + 1);
  event.alarm = kind;
  event.channel = channel;
  event.value = value;
  event.limit = limit;
}

flank_event& Spindle::report_cut(const Evidence& evidence, uint64_t start, uint64_t end) {
  if (tools.current()) tools.current()->note_cut(evidence);
  flank_event& event = add_event(FLANK_EVENT_CUT, start, end);
  event.wear = wear_of(tools.current());
  return event;
}

void Spindle::report_reading(float wear_mm) {
  Tool* tool = tools.current();
  const bool is_refused = tool && !tool->note_reading(wear_mm);
  flank_event& event = add_event(FLANK_EVENT_READING, frame, frame);
  event.reading = wear_mm;
  event.wear = wear_of(tool);
  if (is_refused) event.wear.reason = FLANK_REASON_IMPLAUSIBLE;
}

void Spindle::report_unseen_cut(flank_reason reason) {
  hidden_cuts.reset();
  gate.note_cut();
  if (tools.current()) tools.current()->count(1);
  const uint64_t end = frame + 1;
  report_cut(Evidence(reason), end - std::min<uint64_t>(length, end), end);
}

void Spindle::doubt_wear(flank_reason reason) {
  if (tools.current()) tools.current()->doubt_wear(reason);
}

void Spindle::doubt_count() {
  if (tools.current()) tools.current()->doubt_count();
}

void Spindle::miss_cuts() {
  doubt_wear(FLANK_REASON_NO_TRIGGER);
  doubt_count();
}

flank_status Spindle::status(const Tool* tool) const {
  flank_status status{};
  tool = tool ? tool : tools.current();
  const bool is_current = tool == tools.current();
  const bool has_fault = watchdog.is_stalled() || alarms.has_fault(frame, segmenter.is_cutting());
  status.frames = frame;
  status.cutting = segmenter.is_cutting();
  status.alarms = alarms.latched() | (has_fault ? FLANK_ALARM_SENSOR_FAULT : 0);
  status.cuts = tool ? tool->cuts() : 0;
  status.tools = uint32_t(tools.table.count());
  status.operations = uint32_t(std::max(operations.table.count(), operations.usages.count()));
  std::memcpy(status.tool, (tool ? tool->id() : tools.current_id()).text, kNameBytes);
  std::memcpy(status.model, (tool ? tool->model_name() : type->name).text, kNameBytes);
  if (is_current) std::memcpy(status.operation, operations.name().text, kNameBytes);
  status.learning = is_current ? is_learning() : tool->load().was_learning();
  status.load = tool ? tool->load().last() : NAN;
  status.warning = tool ? tool->load().warning() : FLANK_WARNING_NONE;
  status.seconds = tool ? tool->seconds() : 0;
  status.edge = tool ? tool->edge() : 0;
  status.count_uncertain = tool && tool->is_count_uncertain();
  status.wear = wear_of(tool);
  if (has_fault && is_current) doubt(status.wear, FLANK_REASON_SENSOR_FAULT);
  return status;
}

}  // namespace flank
