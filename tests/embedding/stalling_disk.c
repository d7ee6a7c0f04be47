/* Drives the LinuxCNC component's keeper without HAL: many times around its journal, and then with
 * a disk that hangs. Arguments: a model of four channels, its frames, and the file to keep. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "keeper.h"

enum { CHANNELS = 4, TOOLS = 4, BLOCK_FRAMES = 64 };

static atomic_bool disk_hangs;
static atomic_int complaints;
static Keeper keeper;
static Spindle spindle;

int fsync(int file) {
  while (disk_hangs) usleep(1000);
  return file < 0;
}

void rtapi_print_msg(msg_level_t level, const char* format, ...) {
  complaints += level == RTAPI_MSG_ERR && strstr(format, "stalled");
}

static void run_period(const float* samples, size_t frames) {
  static _Alignas(Period) char memory[sizeof(Period) + BLOCK_FRAMES * CHANNELS * sizeof(float)];
  static size_t done, number;
  Period* period = (Period*)memory;
  const int32_t tool = 1 + number / 500 % 2;
  period->inputs = (Inputs){.tool_number = tool, .motion_type = LINEAR_FEED, .gate = true};
  period->inputs.fresh_edge = number == 1 || number == 501;
  period->inputs.sensitivity = period->inputs.timeout_s = 1;
  period->length_ns = 1000000;
  period->frames = rand() % (BLOCK_FRAMES + 1);
  for (size_t i = 0; i < period->frames * CHANNELS; ++i) {
    period->samples[i] = samples[done++ % (frames * CHANNELS)];
  }
  ++number;
  spindle_step(&spindle, period);
  keeper_note(&keeper, period);
}

static bool holds_the_state(const void* bytes, size_t size) {
  static char state[1 << 20];
  size_t expected;
  assert(flank_save_state(spindle.monitor, state, sizeof state, &expected) == FLANK_OK);
  return size == expected && memcmp(bytes, state, size) == 0;
}

int main(int argc, char** argv) {
  assert(argc == 4);
  size_t size, sample_bytes;
  flank_model* model;
  const void* bytes = read_whole(argv[1], &size);
  const float* samples = read_whole(argv[2], &sample_bytes);
  const size_t frames = sample_bytes / (CHANNELS * sizeof(float));
  assert(flank_model_load(bytes, size, &model) == FLANK_OK);
  assert(spindle_open(&spindle, model, TOOLS) == FLANK_OK);
  const Pace small_journal = {.period_ns = 1e8, .frames_a_period = 32, BLOCK_FRAMES};
  assert(keeper_open(&keeper, argv[3], &spindle, model, TOOLS, &small_journal));

  for (int burst = 0; burst < 20; ++burst) {
    for (int i = 0; i < 150; ++i) run_period(samples, frames);
    while (keeper.replayed != keeper.noted) usleep(1000);
  }
  assert(!keeper_has_fault(&keeper) && spindle.status.cuts > 3);
  static char twin[1 << 20];
  assert(flank_save_state(keeper.twin.monitor, twin, sizeof twin, &size) == FLANK_OK);
  assert(holds_the_state(twin, size));

  disk_hangs = true;
  for (int i = 0; i < 100000 && !keeper_has_fault(&keeper); ++i) run_period(samples, frames);
  for (int i = 0; i < 1000; ++i) run_period(samples, frames);
  assert(keeper_has_fault(&keeper) && complaints == 1);
  disk_hangs = false;
  keeper_close(&keeper, &spindle);
  bytes = read_whole(argv[3], &size);
  assert(holds_the_state(bytes, size));
  return 0;
}
