#include "source.h"

#include <math.h>
#include <string.h>

#include "report.h"

enum { HALSTREAMER_KEY = 0x48535430, STREAM_SECONDS = 2 };

bool rates_agree(double one, double other) { return fabs(one - other) <= 1e-3 * other; }

bool source_open_stream(Source* source, int component, int number) {
  char types[FLANK_MAX_CHANNELS + 1] = "";
  memset(types, 'f', source->channels);
  const Pace* pace = &source->pace;
  const double depth = STREAM_SECONDS * 1e9 / pace->period_ns * pace->frames_a_period;
  const int error = hal_stream_create(&source->stream, component, HALSTREAMER_KEY + number,
                                      (int)(depth + pace->block_frames), types);
  source->has_stream = error >= 0;
  return source->has_stream || complain("stream %d: %s", number, strerror(-error));
}

void source_close(Source* source) {
  if (source->has_stream) hal_stream_destroy(&source->stream);
}

static void take_from_pins(Source* source, Period* period) {
  if (!source->is_in_wrong_thread && !rates_agree(period->length_ns, source->pace.period_ns)) {
    source->is_in_wrong_thread = true;
    complain(
        "loaded for a period of %ld ns, but added to a thread of %ld ns. "
        "Add flank to the thread that period= describes",
        (long)source->pace.period_ns, (long)period->length_ns);
  }
  for (uint32_t c = 0; c < source->channels; ++c) {
    period->samples[c] = source->is_in_wrong_thread ? NAN : (float)*source->pins[c];
  }
  period->frames = 1;
}

/* A stream counts the frames it refused, but does not say where they belong: its sample numbers
 * run on across them. The frames before them are seconds old, too late to stop a machine with, so
 * they are given up as well and the gap starts here. */
static uint32_t newly_lost(Source* source) {
  const uint32_t refused = (uint32_t)hal_stream_num_overruns(&source->stream) - source->overruns;
  if (refused == 0) return 0;
  source->overruns += refused;
  const uint32_t given_up = source->stale;
  /* hal_stream_depth is one short once the stream has wrapped around. */
  source->stale = (uint32_t)hal_stream_depth(&source->stream) + 1;
  /* An acquisition that started before the servo thread has cost no cut. */
  return source->has_flowed ? refused + source->stale - given_up : 0;
}

static void take_from_stream(Source* source, Period* period) {
  hal_stream_t* stream = &source->stream;
  period->lost = newly_lost(source);
  period->frames = 0;
  float* next = period->samples;
  for (uint32_t read = 0; read < source->pace.block_frames; ++read) {
    union hal_stream_data frame[HAL_STREAM_MAX_PINS];
    if (hal_stream_read(stream, frame, NULL) < 0) break;
    if (source->stale > 0) {
      --source->stale;
      continue;
    }
    for (uint32_t c = 0; c < source->channels; ++c) *next++ = (float)frame[c].f;
    ++period->frames;
  }
  source->has_flowed |= period->frames > 0;
  source->lost += period->lost;
  source->backlog = (uint32_t)hal_stream_depth(stream);
}

void source_take(Source* source, Period* period) {
  (source->has_stream ? take_from_stream : take_from_pins)(source, period);
}
