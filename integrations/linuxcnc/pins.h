/* One spindle's HAL pins. docs/linuxcnc.md says what each means. */
#pragma once

#include "source.h"

typedef struct {
  hal_float_t *channels[FLANK_MAX_CHANNELS], *context[FLANK_MAX_CONTEXT];
  hal_s32_t *tool_number, *motion_type;
  hal_u32_t *uncounted_cuts, *warning_cuts;
  hal_float_t *limit, *sensitivity, *timeout, *latency;
  hal_bit_t *gate, *declared_only, *stop_on_fault, *tool_change;
  hal_bit_t *inhibit_in, *hold_in, *may_hold;
  hal_bit_t *stream_break, *start_cut, *fresh_edge, *add_cuts, *acknowledge, *relearn;

  hal_float_t *estimate, *low, *high;
  hal_s32_t *remaining_cuts, *advice, *reason, *wear_state;
  hal_u32_t *cuts, *alarm_kinds, *frames, *backlog, *lost_frames;
  hal_bit_t *change_tool, *change_soon, *unknown, *cutting, *cut_done;
  hal_bit_t *alarm, *sensor_fault, *feed_inhibit, *feed_hold, *state_fault, *limit_refused;
} Pins;

/* The pins of `name`, such as "flank.0", in HAL's memory. NULL on failure. */
Pins* pins_create(int component, const char* name, const flank_model* model, bool with_channels);

void pins_read(const Pins* pins, uint32_t context_count, Inputs* inputs);
void pins_write(Pins* pins, const Spindle* spindle, const Source* source, bool state_fault);
