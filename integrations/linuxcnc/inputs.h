/* What one servo period brings. */
#pragma once

#include <flank.h>

#include "feed.h"

#define DEFAULT_TIMEOUT_S 0.25f
#define DEFAULT_LAG_S 0.07f

enum { TRAVERSE = 1, LINEAR_FEED = 2, ARC_FEED = 3 }; /* values of motion.motion-type */
enum { NO_BRIDGE = -1 };                              /* the heartbeat where none is wired */

/* The input pins, as they stood in one period. */
typedef struct {
  int32_t tool_number, motion_type, heartbeat;
  uint32_t uncounted_cuts, warning_cuts;
  uint32_t operation; /* 0 is none */
  float limit, load_limit, sensitivity, timeout_s, latency_s, lag_s, reading_mm;
  bool gate, declared_only, stop_on_fault, tool_change, in_cut;
  /* These act as they rise. */
  bool stream_break, start_cut, end_cut, fresh_edge, add_cuts, acknowledge, relearn, measured;
  Motion motion;
  float context[FLANK_MAX_CONTEXT]; /* by the magazine's context_names */
} Inputs;

typedef struct {
  Inputs inputs;
  uint32_t lost; /* frames that went missing before these */
  uint32_t length_ns, frames;
  float samples[];
} Period;
