/* What one servo period does to a monitor. It knows nothing of HAL and reads no clock. */
#pragma once

#include <flank.h>
#include <stdbool.h>

#define DEFAULT_TIMEOUT_S 0.25f

enum { LINEAR_FEED = 2, ARC_FEED = 3 }; /* values of motion.motion-type */

/* The input pins, as they stood in one period. */
typedef struct {
  int32_t tool_number, motion_type;
  uint32_t uncounted_cuts, warning_cuts;
  float limit, sensitivity, timeout_s, latency_s;
  bool gate, declared_only, stop_on_fault, tool_change;
  bool stream_break, start_cut, fresh_edge, add_cuts, acknowledge, relearn; /* act as they rise */
  float context[FLANK_MAX_CONTEXT];
} Inputs;

typedef struct {
  Inputs inputs;
  uint32_t lost; /* frames that went missing before these */
  uint32_t length_ns, frames;
  float samples[];
} Period;

/* A press of fresh-edge, which during a tool change has to wait for the incoming tool. */
typedef struct {
  bool is_waiting;
  uint32_t cuts_done;
} FreshEdge;

typedef struct {
  flank_monitor* monitor;
  flank_status status;
  bool cut_done, sensor_fault; /* in the last period */
  bool fresh_edge_dropped;     /* in the last period, as its tool change was aborted */
  bool stopped_by_fault;       /* until acknowledged, so the feed never restarts by itself */

  bool limit_is_refused;
  uint64_t limit_set_ns;

  Inputs last;
  FreshEdge fresh_edge;
  int32_t outgoing_tool;
  uint32_t channels, context_count;
  uint64_t now_ns, feeding_until_ns;
  bool started, gate_open, break_due, tool_is_undeclared;
} Spindle;

flank_result spindle_open(Spindle* spindle, const flank_model* model, size_t tools);
void spindle_step(Spindle* spindle, const Period* period);
void spindle_close(Spindle* spindle);
