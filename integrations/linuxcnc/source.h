/* Where frames come from: one a period from pins, or in blocks from a HAL stream. */
#pragma once

#include <rtapi.h>
/* hal.h needs rtapi.h first. */
#include <hal.h>

#include "spindle.h"

typedef struct {
  double period_ns, frames_a_period;
  uint32_t block_frames; /* the most taken in one period */
} Pace;

typedef struct {
  Pace pace;
  uint32_t channels;
  hal_float_t* const* pins; /* NULL with a stream */
  bool is_in_wrong_thread;

  hal_stream_t stream;
  bool has_stream, has_flowed;
  uint32_t overruns; /* the stream's count, as last seen */
  uint32_t stale;    /* frames still to be skipped */
  uint32_t backlog, lost;
} Source;

/* True if the two agree as closely as flank asks of a recording and a model. */
bool rates_agree(double one, double other);

/* Creates the stream that `halstreamer -c number` writes to. */
bool source_open_stream(Source* source, int component, int number);

/* For the real-time thread: fills in the period's frames, and the count of those lost. */
void source_take(Source* source, Period* period);

void source_close(Source* source);
