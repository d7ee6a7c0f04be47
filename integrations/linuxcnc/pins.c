#include "pins.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char* name;
  hal_type_t type;
  hal_pin_dir_t direction;
  void* pin;
  double initial;
} Pin;

static bool create(int component, const char* prefix, Pin pin) {
  char name[2 * HAL_NAME_LEN];
  snprintf(name, sizeof name, "%s.%s", prefix, pin.name);
  void** value = pin.pin;
  if (hal_pin_new(name, pin.type, pin.direction, value, component) < 0) return false;
  if (pin.type == HAL_FLOAT) *(hal_float_t*)*value = pin.initial;
  if (pin.type == HAL_S32) *(hal_s32_t*)*value = (int32_t)pin.initial;
  if (pin.type == HAL_U32) *(hal_u32_t*)*value = (uint32_t)pin.initial;
  if (pin.type == HAL_BIT) *(hal_bit_t*)*value = pin.initial != 0;
  return true;
}

/* A pin for each name. One that a HAL file could not spell goes by its index. */
static bool create_named(int component, const char* prefix, const char* group,
                         const char* const* names, size_t count, hal_float_t** pins) {
  static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";
  for (size_t i = 0; i < count; ++i) {
    const char* name = names[i];
    char full[HAL_NAME_LEN + 1];
    const size_t length = (size_t)snprintf(full, sizeof full, "%s.%s", group, name);
    if (name[strspn(name, plain)] || strlen(prefix) + 1 + length > HAL_NAME_LEN) {
      snprintf(full, sizeof full, "%s-%zu", group, i);
    }
    /* NaN until wired, so that a forgotten pin never passes for a quiet one. */
    if (!create(component, prefix, (Pin){full, HAL_FLOAT, HAL_IN, &pins[i], NAN})) return false;
  }
  return true;
}

Pins* pins_create(int component, const char* name, const Magazine* magazine, bool with_channels) {
  Pins* pins = hal_malloc(sizeof *pins);
  if (!pins) return NULL;
  const Pin fixed[] = {
      {"tool-number", HAL_S32, HAL_IN, &pins->tool_number, 0},
      {"tool-change", HAL_BIT, HAL_IN, &pins->tool_change, false},
      {"motion-type", HAL_S32, HAL_IN, &pins->motion_type, LINEAR_FEED},
      {"gate", HAL_BIT, HAL_IN, &pins->gate, true},
      {"stream-break", HAL_BIT, HAL_IN, &pins->stream_break, false},
      {"start-cut", HAL_BIT, HAL_IN, &pins->start_cut, false},
      {"end-cut", HAL_BIT, HAL_IN, &pins->end_cut, false},
      {"in-cut", HAL_BIT, HAL_IN, &pins->in_cut, false},
      {"operation", HAL_FLOAT, HAL_IN, &pins->operation, 0},
      {"override", HAL_FLOAT, HAL_IN, &pins->override, 1},
      {"current-vel", HAL_FLOAT, HAL_IN, &pins->current_vel, NAN},
      {"requested-vel", HAL_FLOAT, HAL_IN, &pins->requested_vel, NAN},
      {"distance-to-go", HAL_FLOAT, HAL_IN, &pins->distance_to_go, NAN},
      {"feed-upm", HAL_FLOAT, HAL_IN, &pins->feed_upm, NAN},
      {"spindle-rps", HAL_FLOAT, HAL_IN, &pins->spindle_rps, NAN},
      {"heartbeat", HAL_S32, HAL_IN, &pins->heartbeat, NO_BRIDGE},
      {"reading", HAL_FLOAT, HAL_IN, &pins->reading, NAN},
      {"measured", HAL_BIT, HAL_IN, &pins->measured, false},
      {"fresh-edge", HAL_BIT, HAL_IN, &pins->fresh_edge, false},
      {"add-cuts", HAL_BIT, HAL_IN, &pins->add_cuts, false},
      {"uncounted-cuts", HAL_U32, HAL_IN, &pins->uncounted_cuts, 0},
      {"acknowledge", HAL_BIT, HAL_IN, &pins->acknowledge, false},
      {"relearn", HAL_BIT, HAL_IN, &pins->relearn, false},
      {"inhibit-in", HAL_BIT, HAL_IN, &pins->inhibit_in, false},
      {"hold-in", HAL_BIT, HAL_IN, &pins->hold_in, false},
      {"may-hold", HAL_BIT, HAL_IN, &pins->may_hold, false},
      {"declared-only", HAL_BIT, HAL_IN, &pins->declared_only, false},
      {"stop-on-fault", HAL_BIT, HAL_IN, &pins->stop_on_fault, true},
      {"limit", HAL_FLOAT, HAL_IN, &pins->limit, 0},
      {"load-limit", HAL_FLOAT, HAL_IN, &pins->load_limit, 0},
      {"lag", HAL_FLOAT, HAL_IN, &pins->lag, DEFAULT_LAG_S},
      {"warning-cuts", HAL_U32, HAL_IN, &pins->warning_cuts, 2},
      {"sensitivity", HAL_FLOAT, HAL_IN, &pins->sensitivity, 1},
      {"timeout", HAL_FLOAT, HAL_IN, &pins->timeout, DEFAULT_TIMEOUT_S},
      {"latency", HAL_FLOAT, HAL_IN, &pins->latency, 0},

      {"estimate", HAL_FLOAT, HAL_OUT, &pins->estimate, NAN},
      {"low", HAL_FLOAT, HAL_OUT, &pins->low, NAN},
      {"high", HAL_FLOAT, HAL_OUT, &pins->high, NAN},
      {"remaining-cuts", HAL_S32, HAL_OUT, &pins->remaining_cuts, -1},
      {"wear-state", HAL_S32, HAL_OUT, &pins->wear_state, -1},
      {"advice", HAL_S32, HAL_OUT, &pins->advice, FLANK_ADVICE_UNKNOWN},
      {"reason", HAL_S32, HAL_OUT, &pins->reason, FLANK_REASON_NO_TOOL},
      {"change-tool", HAL_BIT, HAL_OUT, &pins->change_tool, false},
      {"change-soon", HAL_BIT, HAL_OUT, &pins->change_soon, false},
      {"unknown", HAL_BIT, HAL_OUT, &pins->unknown, true},
      {"load", HAL_FLOAT, HAL_OUT, &pins->load, NAN},
      {"warning", HAL_S32, HAL_OUT, &pins->warning, FLANK_WARNING_NONE},
      {"learning", HAL_BIT, HAL_OUT, &pins->learning, true},
      {"seconds", HAL_FLOAT, HAL_OUT, &pins->seconds, 0},
      {"actual-feed", HAL_FLOAT, HAL_OUT, &pins->actual_feed, 1},
      {"cuts", HAL_U32, HAL_OUT, &pins->cuts, 0},
      {"cutting", HAL_BIT, HAL_OUT, &pins->cutting, false},
      {"cut-done", HAL_BIT, HAL_OUT, &pins->cut_done, false},
      {"alarm", HAL_BIT, HAL_OUT, &pins->alarm, false},
      {"alarm-kinds", HAL_U32, HAL_OUT, &pins->alarm_kinds, 0},
      {"alarm-channel", HAL_S32, HAL_OUT, &pins->alarm_channel, -1},
      {"alarm-value", HAL_FLOAT, HAL_OUT, &pins->alarm_value, NAN},
      {"alarm-limit", HAL_FLOAT, HAL_OUT, &pins->alarm_limit, NAN},
      {"bridge-fault", HAL_BIT, HAL_OUT, &pins->bridge_fault, false},
      {"sensor-fault", HAL_BIT, HAL_OUT, &pins->sensor_fault, false},
      {"feed-inhibit", HAL_BIT, HAL_OUT, &pins->feed_inhibit, false},
      {"feed-hold", HAL_BIT, HAL_OUT, &pins->feed_hold, false},
      {"state-fault", HAL_BIT, HAL_OUT, &pins->state_fault, false},
      {"limit-refused", HAL_BIT, HAL_OUT, &pins->limit_refused, false},
      {"reading-refused", HAL_BIT, HAL_OUT, &pins->reading_refused, false},
      {"no-room", HAL_BIT, HAL_OUT, &pins->no_room, false},
      {"tools", HAL_U32, HAL_OUT, &pins->tools, 0},
      {"operations", HAL_U32, HAL_OUT, &pins->operations, 0},
      {"frames", HAL_U32, HAL_OUT, &pins->frames, 0},
      {"backlog", HAL_U32, HAL_OUT, &pins->backlog, 0},
      {"lost-frames", HAL_U32, HAL_OUT, &pins->lost_frames, 0},
  };
  const char* channels[FLANK_MAX_CHANNELS + 1];
  size_t count = 0;
  while (with_channels && (channels[count] = flank_channel_name(magazine->types->model, count)))
    ++count;
  bool created = create_named(component, name, "channel", channels, count, pins->channels);
  created &= create_named(component, name, "context", magazine->context_names,
                          magazine->context_count, pins->context);
  for (size_t i = 0; i < sizeof fixed / sizeof *fixed; ++i) {
    created &= create(component, name, fixed[i]);
  }
  return created ? pins : NULL;
}

void pins_read(const Pins* pins, uint32_t context_count, Inputs* inputs) {
  inputs->tool_number = *pins->tool_number;
  inputs->motion_type = *pins->motion_type;
  inputs->uncounted_cuts = *pins->uncounted_cuts;
  inputs->warning_cuts = *pins->warning_cuts;
  inputs->limit = (float)*pins->limit;
  inputs->sensitivity = (float)*pins->sensitivity;
  inputs->timeout_s = (float)*pins->timeout;
  inputs->latency_s = (float)*pins->latency;
  inputs->lag_s = (float)*pins->lag;
  inputs->load_limit = (float)*pins->load_limit;
  inputs->reading_mm = (float)*pins->reading;
  const double operation = *pins->operation + 0.5;
  inputs->operation = operation >= 1 && operation <= UINT32_MAX ? (uint32_t)operation : 0;
  inputs->motion = (Motion){.speed = (float)*pins->current_vel,
                            .requested = (float)*pins->requested_vel,
                            .distance_to_go = (float)*pins->distance_to_go,
                            .feed_upm = (float)*pins->feed_upm,
                            .spindle_rps = (float)*pins->spindle_rps,
                            .override = (float)*pins->override};
  inputs->heartbeat = *pins->heartbeat;
  inputs->in_cut = *pins->in_cut;
  inputs->end_cut = *pins->end_cut;
  inputs->measured = *pins->measured;
  inputs->tool_change = *pins->tool_change;
  inputs->gate = *pins->gate;
  inputs->declared_only = *pins->declared_only;
  inputs->stop_on_fault = *pins->stop_on_fault;
  inputs->stream_break = *pins->stream_break;
  inputs->start_cut = *pins->start_cut;
  inputs->fresh_edge = *pins->fresh_edge;
  inputs->add_cuts = *pins->add_cuts;
  inputs->acknowledge = *pins->acknowledge;
  inputs->relearn = *pins->relearn;
  for (uint32_t i = 0; i < context_count; ++i) inputs->context[i] = (float)*pins->context[i];
}

/* A monitor that may be unable to stop the machine does not say to go on. */
static flank_wear shown_wear(const Spindle* spindle) {
  flank_wear wear = spindle->status.wear;
  if (spindle->bridge_is_dead && wear.advice != FLANK_ADVICE_CHANGE) {
    wear.advice = FLANK_ADVICE_UNKNOWN;
    wear.reason = FLANK_REASON_SENSOR_FAULT;
    wear.remaining_cuts = -1;
  }
  return wear;
}

void pins_write(Pins* pins, const Spindle* spindle, const Source* source, bool state_fault) {
  const flank_status* status = &spindle->status;
  const flank_wear shown = shown_wear(spindle), *wear = &shown;
  /* Without the bridge, only a rapid is known to be no tap in its thread. */
  const bool may_hold =
      spindle->bridge_is_dead ? spindle->last.motion_type == TRAVERSE : *pins->may_hold;
  const bool alarm = (status->alarms & ~FLANK_ALARM_SENSOR_FAULT) != 0;
  *pins->feed_inhibit = alarm || spindle->stopped_by_fault || *pins->inhibit_in;
  *pins->feed_hold = (*pins->feed_inhibit && may_hold) || *pins->hold_in;
  *pins->alarm = alarm;
  *pins->alarm_kinds = status->alarms | (spindle->stopped_by_fault ? FLANK_ALARM_SENSOR_FAULT : 0);
  *pins->sensor_fault = spindle->news.sensor_fault;
  *pins->bridge_fault = spindle->bridge_is_dead;
  *pins->alarm_channel = spindle->cause.channel;
  *pins->alarm_value = spindle->cause.value;
  *pins->alarm_limit = spindle->cause.limit;
  *pins->state_fault = state_fault;
  *pins->limit_refused = spindle->limit.is_refused || spindle->load_limit.is_refused;
  *pins->reading_refused = spindle->reading_is_refused;
  *pins->no_room = spindle->lack != FLANK_REASON_NONE;
  *pins->tools = status->tools;
  *pins->operations = status->operations;

  *pins->estimate = wear->estimate;
  *pins->low = wear->low;
  *pins->high = wear->high;
  *pins->remaining_cuts = wear->remaining_cuts;
  *pins->wear_state = wear->state;
  *pins->advice = wear->advice;
  *pins->reason = wear->reason;
  *pins->change_tool = wear->advice == FLANK_ADVICE_CHANGE;
  *pins->change_soon = wear->advice == FLANK_ADVICE_CHANGE_SOON;
  *pins->unknown = wear->advice == FLANK_ADVICE_UNKNOWN;

  *pins->load = status->load;
  *pins->warning = status->warning;
  *pins->learning = status->learning;
  *pins->seconds = status->seconds;
  *pins->actual_feed = spindle->feed.share;
  *pins->cuts = status->cuts;
  *pins->cutting = status->cutting;
  *pins->cut_done = spindle->news.cut_done;
  *pins->frames = (uint32_t)status->frames;
  *pins->backlog = source->backlog;
  *pins->lost_frames = source->lost;
}
