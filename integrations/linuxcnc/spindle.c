#include "spindle.h"

#include <math.h>
#include <string.h>

flank_result spindle_open(Spindle* spindle, const flank_model* model, size_t tools) {
  flank_model_info info = {.size = sizeof info};
  flank_model_describe(model, &info);
  *spindle = (Spindle){.status.size = sizeof spindle->status,
                       .channels = info.channels,
                       .context_count = info.context,
                       .gate_open = true,
                       .break_due = true};
  /* Frames go straight to flank_process, so the ring carries only commands. */
  const flank_options options = {.size = sizeof options, .ring_frames = 1, .max_tools = tools};
  return flank_monitor_create(model, &options, &spindle->monitor);
}

void spindle_close(Spindle* spindle) { flank_monitor_free(spindle->monitor); }

/* Unlike fminf and fmaxf, this gives a pin that holds NaN its default. */
static float within(float value, float least, float most, float otherwise) {
  return isnan(value) ? otherwise : value < least ? least : value > most ? most : value;
}

static uint64_t nanoseconds(float seconds) { return (uint64_t)(seconds * 1e9); }

static void process(Spindle* spindle, const float* samples, size_t frames) {
  flank_event event = {.size = sizeof event};
  for (flank_result result = FLANK_MORE; result == FLANK_MORE;) {
    size_t taken, count;
    result = flank_process(spindle->monitor, samples, frames, &taken, &event, 1, &count);
    samples += taken * spindle->channels;
    frames -= taken;
    if (count == 0) continue;
    spindle->cut_done |= event.type == FLANK_EVENT_CUT;
    spindle->sensor_fault |= event.alarm == FLANK_ALARM_SENSOR_FAULT ||
                             (event.type == FLANK_EVENT_GAP && spindle->gate_open);
  }
}

/* snprintf is not for a real-time thread. */
static void name_tool(uint32_t number, char id[static 12]) {
  int length = 2;
  for (uint32_t rest = number; rest >= 10; rest /= 10) ++length;
  id[0] = 'T';
  id[length] = '\0';
  for (; --length > 0; number /= 10) id[length] = (char)('0' + number % 10);
}

/* True when the tool in the spindle is to be renewed. LinuxCNC reports the outgoing tool until the
 * operator confirms a change, and goes on doing so if the change is aborted. */
static bool follow_fresh_edge(Spindle* spindle, const Inputs* now) {
  const Inputs* last = &spindle->last;
  FreshEdge* press = &spindle->fresh_edge;
  if (!last->tool_change || !spindle->started) spindle->outgoing_tool = last->tool_number;
  if (now->fresh_edge && !last->fresh_edge) *press = (FreshEdge){true, now->uncounted_cuts};
  const bool is_outgoing = now->tool_number == spindle->outgoing_tool;
  if (!press->is_waiting || (is_outgoing && now->tool_change)) return false;
  press->is_waiting = false;
  spindle->fresh_edge_dropped = is_outgoing && last->tool_change;
  return !spindle->fresh_edge_dropped;
}

static void follow_tool(Spindle* spindle, const Period* period) {
  const Inputs *now = &period->inputs, *last = &spindle->last;
  /* Tool 0 is LinuxCNC's empty spindle, and also what it reports when it does not know. */
  const uint32_t number = now->tool_number > 0 ? (uint32_t)now->tool_number : 0;
  const bool is_fresh = follow_fresh_edge(spindle, now) && number > 0;
  if (is_fresh || now->tool_number != last->tool_number || !spindle->started) {
    char id[12];
    name_tool(number, id);
    if (is_fresh) {
      flank_new_tool(spindle->monitor, id, spindle->fresh_edge.cuts_done);
    } else {
      flank_select_tool(spindle->monitor, id);
    }
    process(spindle, period->samples, 0);
    flank_get_status(spindle->monitor, &spindle->status);
    spindle->tool_is_undeclared = spindle->status.wear.reason == FLANK_REASON_NO_TOOL;
  }
  if (now->add_cuts && !last->add_cuts) flank_count_cuts(spindle->monitor, now->uncounted_cuts);
  if (now->relearn && !last->relearn) flank_relearn(spindle->monitor);
}

static void follow_settings(Spindle* spindle, const Inputs* now) {
  const Inputs* last = &spindle->last;
  const bool is_first = !spindle->started;
  if (is_first || now->limit != last->limit) {
    const float limit = now->limit == 0 ? NAN : now->limit;
    spindle->limit_is_refused = flank_set_limit(spindle->monitor, limit) != FLANK_OK;
    if (spindle->limit_is_refused) flank_set_limit(spindle->monitor, NAN);
    spindle->limit_set_ns = spindle->now_ns;
  }
  if (is_first || now->warning_cuts != last->warning_cuts) {
    flank_set_warning(spindle->monitor, now->warning_cuts);
  }
  if (is_first || now->sensitivity != last->sensitivity) {
    flank_set_sensitivity(spindle->monitor, within(now->sensitivity, 0.1f, 10, 1));
  }
  if (is_first || memcmp(now->context, last->context, sizeof now->context) != 0) {
    flank_set_context(spindle->monitor, now->context, spindle->context_count);
  }
}

static void follow_gate(Spindle* spindle, const Inputs* now) {
  if (now->gate && (now->motion_type == LINEAR_FEED || now->motion_type == ARC_FEED)) {
    /* A stream's last samples of a move come after the move has ended. */
    spindle->feeding_until_ns = spindle->now_ns + nanoseconds(within(now->latency_s, 0, 10, 0));
  }
  const bool is_ignored = now->declared_only && spindle->tool_is_undeclared;
  const bool open = spindle->now_ns <= spindle->feeding_until_ns && !is_ignored;
  if (open != spindle->gate_open) flank_set_gate(spindle->monitor, open);
  spindle->gate_open = open;
}

void spindle_step(Spindle* spindle, const Period* period) {
  flank_monitor* monitor = spindle->monitor;
  const Inputs *now = &period->inputs, *last = &spindle->last;
  /* A button that is already down at the start was not pressed. */
  if (!spindle->started) spindle->last = *now;
  spindle->now_ns += period->length_ns;
  spindle->cut_done = spindle->sensor_fault = spindle->fresh_edge_dropped = false;

  if (now->acknowledge && !last->acknowledge) {
    flank_acknowledge(monitor);
    spindle->stopped_by_fault = false;
  }
  /* A break would excuse any silence after it, so it waits for the next frame. */
  spindle->break_due |= now->stream_break && !last->stream_break;
  const bool cut_starts = now->start_cut && !last->start_cut;
  if (spindle->break_due && (period->frames > 0 || cut_starts)) {
    flank_stream_break(monitor);
    spindle->break_due = false;
  }
  follow_tool(spindle, period);
  follow_settings(spindle, now);
  follow_gate(spindle, now);
  if (cut_starts) flank_start_cut(monitor, 0);
  if (period->lost > 0) flank_report_gap(monitor, period->lost);

  process(spindle, period->samples, period->frames);
  const float timeout_s = within(now->timeout_s, 0.001f, 3600, DEFAULT_TIMEOUT_S);
  flank_check_clock(monitor, spindle->now_ns, nanoseconds(timeout_s));
  flank_get_status(monitor, &spindle->status);

  spindle->sensor_fault |= (spindle->status.alarms & FLANK_ALARM_SENSOR_FAULT) != 0;
  spindle->stopped_by_fault |= spindle->sensor_fault && now->stop_on_fault;
  spindle->last = *now;
  spindle->started = true;
}
