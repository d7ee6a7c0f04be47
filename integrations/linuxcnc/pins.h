/* One spindle's HAL pins. docs/linuxcnc.md says what each means. */
#pragma once

#include "source.h"

typedef struct {
  hal_float_t *channels[FLANK_MAX_CHANNELS], *context[FLANK_MAX_CONTEXT];
  hal_s32_t *tool_number, *motion_type, *heartbeat;
  hal_u32_t *uncounted_cuts, *warning_cuts;
  hal_float_t *limit, *sensitivity, *timeout, *latency, *lag, *load_limit;
  hal_float_t *reading, *operation, *override;
  hal_float_t *current_vel, *requested_vel, *distance_to_go, *feed_upm, *spindle_rps;
  hal_bit_t *gate, *declared_only, *stop_on_fault, *tool_change, *in_cut;
  hal_bit_t *inhibit_in, *hold_in, *may_hold;
  hal_bit_t *stream_break, *start_cut, *fresh_edge, *add_cuts, *acknowledge, *relearn;
  hal_bit_t *end_cut, *measured;

  hal_float_t *estimate, *low, *high, *load, *seconds, *actual_feed, *alarm_value, *alarm_limit;
  hal_s32_t *remaining_cuts, *advice, *reason, *wear_state, *warning, *alarm_channel;
  hal_u32_t *cuts, *alarm_kinds, *frames, *backlog, *lost_frames, *tools, *operations;
  hal_bit_t *change_tool, *change_soon, *unknown, *cutting, *cut_done;
  hal_bit_t *alarm, *sensor_fault, *feed_inhibit, *feed_hold, *state_fault, *limit_refused;
  hal_bit_t *learning, *reading_refused, *no_room, *bridge_fault;
} Pins;

/* The pins of `name`, such as "flank.0", in HAL's memory. NULL on failure. */
Pins* pins_create(int component, const char* name, const Magazine* magazine, bool with_channels);

void pins_read(const Pins* pins, uint32_t context_count, Inputs* inputs);
void pins_write(Pins* pins, const Spindle* spindle, const Source* source, bool state_fault);
