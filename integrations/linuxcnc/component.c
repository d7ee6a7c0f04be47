/* flank as a real-time component of LinuxCNC: its arguments, loading, and the servo function. */
#include <errno.h>
#include <math.h>
#include <rtapi.h>
#include <rtapi_app.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "pins.h"
#include "report.h"
#include "saver.h"

#define MAX_SPINDLES 8
enum { NO_STREAM = -1, MAX_STREAMS = 8, MIN_PERIOD_NS = 10000 };
enum { MIN_USUAL_BLOCK = 64, MAX_BLOCK_FRAMES = 65536, LIMIT_SETTLES_NS = 250 * 1000 * 1000 };

MODULE_DESCRIPTION("Tool-wear monitoring");
MODULE_LICENSE("Dual MIT/GPL");

static char *model[MAX_SPINDLES], *state[MAX_SPINDLES];
static char default_state[MAX_SPINDLES][sizeof "flank.0.state"];
static int stream[MAX_SPINDLES] = {[0 ... MAX_SPINDLES - 1] = NO_STREAM}, rate[MAX_SPINDLES];
static int period, block, tools = 256;
RTAPI_MP_ARRAY_STRING(model, MAX_SPINDLES, "the .flank file of each spindle")
RTAPI_MP_ARRAY_STRING(state, MAX_SPINDLES, "the file that keeps its tools")
RTAPI_MP_ARRAY_INT(stream, MAX_SPINDLES, "the number of its HAL stream, or -1 for pins")
RTAPI_MP_ARRAY_INT(rate, MAX_SPINDLES, "that stream's frames a second")
RTAPI_MP_INT(period, "the thread's period in ns")
RTAPI_MP_INT(block, "the most frames taken from a stream in one period")
RTAPI_MP_INT(tools, "the most tools remembered for a spindle")

typedef struct {
  char name[sizeof "flank.0"];
  flank_model* model;
  Pins* pins;
  Period* period;
  Source source;
  Spindle spindle;
  Saver saver;
} Instance;

static int component;
static Instance instances[MAX_SPINDLES];

static void explain_limit(const Instance* self) {
  const float limit = self->spindle.last.limit;
  float meant;
  const bool is_too_large = flank_check_limit(self->model, limit, &meant) == FLANK_TOO_LARGE;
  const char* cause = is_too_large ? "far past what training measured" : "not a usable number";
  if (isnan(meant)) {
    complain("%s.limit: %g is %s, so the model's own limit holds", self->name, limit, cause);
  } else {
    complain("%s.limit: %g is %s, so the model's own limit holds. Was %g meant?", self->name, limit,
             cause, meant);
  }
}

static void tell_operator(const Instance* self) {
  const Spindle* spindle = &self->spindle;
  /* Once the pin has settled, or a slider would fill the screen. */
  const uint64_t due_ns = spindle->limit_set_ns + LIMIT_SETTLES_NS;
  const bool is_due =
      spindle->now_ns >= due_ns && spindle->now_ns - due_ns < self->period->length_ns;
  if (spindle->limit_is_refused && is_due) explain_limit(self);
  if (spindle->fresh_edge_dropped) {
    complain("%s: the tool change was aborted, so fresh-edge renewed no tool", self->name);
  }
}

static void update(void* argument, long period_ns) {
  Instance* self = argument;
  self->period->length_ns = (uint32_t)period_ns;
  pins_read(self->pins, self->spindle.context_count, &self->period->inputs);
  source_take(&self->source, self->period);
  spindle_step(&self->spindle, self->period);
  tell_operator(self);
  saver_note(&self->saver, &self->spindle);
  pins_write(self->pins, &self->spindle, &self->source, saver_has_fault(&self->saver));
}

static bool load_model(const char* path, flank_model** loaded) {
  size_t size;
  void* bytes = read_whole(path, &size);
  if (!bytes) return complain("%s: %s", path, strerror(errno));
  char why[200] = "";
  const flank_result result = flank_model_load_with(bytes, size, NULL, loaded, why, sizeof why);
  free(bytes);
  return result == FLANK_OK || complain("%s: cannot be used as a flank model: %s", path,
                                        *why ? why : flank_result_text(result));
}

/* HAL rounds every thread's period to a multiple of the fastest thread's. */
static int real_period(int asked_ns) {
  const long base_ns = rtapi_clock_set_period(0);
  if (base_ns <= 0 || asked_ns < base_ns) return asked_ns;
  return (int)((asked_ns + base_ns / 2) / base_ns * base_ns);
}

static bool settle_arguments(void) {
  if (!model[0]) return complain("%s", "give model=FILE, a model that `flank train` wrote");
  if (period < MIN_PERIOD_NS) {
    return complain("give period=NS, the thread's period in nanoseconds, from %d", MIN_PERIOD_NS);
  }
  period = real_period(period);
  if (block < 0 || block > MAX_BLOCK_FRAMES) {
    return complain("block=%d is not from 1 to %d, or 0 for the default", block, MAX_BLOCK_FRAMES);
  }
  if (tools < 1 || tools > FLANK_MAX_TOOLS) {
    return complain("tools=%d is not from 1 to %d", tools, FLANK_MAX_TOOLS);
  }
  for (int n = 0; n < MAX_SPINDLES && model[n]; ++n) {
    snprintf(default_state[n], sizeof default_state[n], "flank.%c.state", '0' + n);
    if (!state[n] || !*state[n]) state[n] = default_state[n];
    if (stream[n] < NO_STREAM || stream[n] >= MAX_STREAMS) {
      return complain("stream=%d is not from 0 to %d, or -1 for pins", stream[n], MAX_STREAMS - 1);
    }
    if ((stream[n] == NO_STREAM) != (rate[n] == 0)) {
      return complain("%s: give stream=NUMBER and rate=HZ together, or neither", model[n]);
    }
    for (int other = 0; other < n; ++other) {
      if (stream[n] != NO_STREAM && stream[n] == stream[other]) {
        return complain("two spindles cannot share stream %d", stream[n]);
      }
      if (strcmp(state[n], state[other]) == 0) {
        return complain("two spindles cannot share the state %s", state[n]);
      }
    }
  }
  return true;
}

static bool refuse_rate(const char* path, double trained_hz, double rate_hz, bool from_pins) {
  if (!from_pins) {
    return complain(
        "%s: was trained at %g Hz, but the stream has %g Hz. "
        "Acquire at the model's rate, or train on recordings at the stream's",
        path, trained_hz, rate_hz);
  }
  return complain(
      "%s: was trained at %g Hz, but pins in this thread give %g Hz, as its period is %d ns. "
      "Make SERVO_PERIOD %.0f and a multiple of any BASE_PERIOD, or train on recordings from this "
      "thread",
      path, trained_hz, rate_hz, period, 1e9 / trained_hz);
}

static bool open_source(Source* source, const flank_model_info* info, int n) {
  const bool from_pins = stream[n] == NO_STREAM;
  const double rate_hz = from_pins ? 1e9 / period : rate[n];
  if (!rates_agree(rate_hz, info->sample_rate_hz)) {
    return refuse_rate(model[n], info->sample_rate_hz, rate_hz, from_pins);
  }
  source->channels = info->channels;
  const double frames_a_period = rate_hz * period / 1e9;
  const double usual_block = fmin(fmax(MIN_USUAL_BLOCK, 4 * frames_a_period), MAX_BLOCK_FRAMES);
  const uint32_t block_frames = from_pins ? 1 : (uint32_t)(block ? block : usual_block);
  source->pace = (Pace){period, frames_a_period, block_frames};
  if (from_pins) return true;
  if (block_frames < 2 * frames_a_period) {
    return complain("block=%d could not catch up with %g frames a period: give twice that or more",
                    (int)block_frames, frames_a_period);
  }
  return source_open_stream(source, component, stream[n]);
}

static bool open_instance(Instance* self, int n) {
  snprintf(self->name, sizeof self->name, "flank.%c", '0' + n);
  if (!load_model(model[n], &self->model)) return false;
  flank_model_info info = {.size = sizeof info};
  flank_model_describe(self->model, &info);
  if (!open_source(&self->source, &info, n)) return false;

  const size_t size =
      sizeof(Period) + self->source.pace.block_frames * info.channels * sizeof(float);
  self->period = malloc(size);
  self->pins = pins_create(component, self->name, self->model, !self->source.has_stream);
  if (!self->period || !self->pins || spindle_open(&self->spindle, self->model, tools) < 0) {
    return complain("%s: %s", self->name, strerror(ENOMEM));
  }
  explicit_bzero(self->period, size); /* unlike calloc, this touches every page */
  self->source.pins = self->pins->channels;

  return saver_open(&self->saver, state[n], &self->spindle) &&
         hal_export_funct(self->name, update, self, true, false, component) == 0;
}

void rtapi_app_exit(void) {
  for (Instance* self = instances; self < instances + MAX_SPINDLES; ++self) {
    source_close(&self->source);
  }
  hal_exit(component);
  for (Instance* self = instances; self < instances + MAX_SPINDLES; ++self) {
    saver_close(&self->saver, &self->spindle);
    spindle_close(&self->spindle);
    free(self->period);
    flank_model_free(self->model);
  }
}

int rtapi_app_main(void) {
  if (!settle_arguments()) return -EINVAL;
  component = hal_init("flank");
  if (component < 0) return component;
  for (int n = 0; n < MAX_SPINDLES && model[n]; ++n) {
    if (open_instance(&instances[n], n)) continue;
    rtapi_app_exit();
    return -EINVAL;
  }
  return hal_ready(component);
}
