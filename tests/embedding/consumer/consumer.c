/* Runs a model from a buffer, in memory of its own. Both come on stdin: the model, whose size is
 * the argument, and then frames. It is C99 and also C++11. */
#include <flank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char bytes[1 << 20], memory[1 << 23];

int main(int argc, char** argv) {
  flank_model* model;
  flank_monitor* monitor;
  flank_model_info info;
  flank_event event;
  float frame[FLANK_MAX_CHANNELS];
  size_t size, taken, count;
  if (argc != 2 || strcmp(flank_version(), FLANK_VERSION) != 0) return 1;
  size = fread(bytes, 1, strtoul(argv[1], NULL, 10), stdin);
  if (flank_model_load(bytes, size, &model) != FLANK_OK) return 2;
  if (flank_monitor_create_in(memory, sizeof memory, model, NULL, &monitor) != FLANK_OK) return 3;

  info.size = sizeof info;
  event.size = sizeof event;
  flank_model_describe(model, &info);
  flank_new_tool(monitor, "T1", 0);
  while (fread(frame, sizeof *frame, info.channels, stdin) == info.channels) {
    if (flank_process(monitor, frame, 1, &taken, &event, 1, &count) < 0) return 4;
    if (count == 1) printf("%.7f\n", event.wear.estimate);
  }
  return 0;
}
