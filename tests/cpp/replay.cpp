// flank_replay KERNELS MODEL SAMPLES [CONTEXT...]: prints a line for each cut of raw float32
// frames, with its network's outputs or its probabilities. The Python tests use it to reach
// emulated kernel sets.
#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>

#include "rig.h"

static std::string contents(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

static void print_outputs(const flank_monitor* monitor) {
  auto array = sized<flank_array>();
  for (size_t i = 0; flank_read_trace(monitor, i, &array) == FLANK_OK; ++i) {
    if (std::strcmp(array.name, "outputs") != 0) continue;
    const auto* outputs = static_cast<const float*>(array.data);
    std::printf(std::isnan(outputs[1]) ? "%.9g\n" : "%.9g %.9g\n", outputs[0], outputs[1]);
  }
}

int main(int argc, char** argv) {
  CHECK(argc >= 4);
  const std::string bytes = contents(argv[2]), samples = contents(argv[3]);
  flank_model* model;
  CHECK(flank_model_load_with(bytes.data(), bytes.size(), argv[1], &model, nullptr, 0) == FLANK_OK);
  auto info = sized<flank_model_info>();
  flank_model_describe(model, &info);
  const size_t frames = samples.size() / sizeof(float) / info.channels;
  const flank_options options{sizeof options, frames, 1, 0, 1, 0, 0, 0};
  flank_monitor* monitor;
  CHECK(flank_monitor_create(model, &options, &monitor) == FLANK_OK);
  std::vector<float> context;
  for (int i = 4; i < argc; ++i) context.push_back(std::strtof(argv[i], nullptr));
  CHECK(flank_set_context(monitor, context.data(), context.size()) == FLANK_OK);
  flank_set_sensitivity(monitor, 0.1f);  // the network leaves out a cut that alarms
  flank_new_tool(monitor, "T1", 0);
  flank_push(monitor, reinterpret_cast<const float*>(samples.data()), frames);
  auto event = sized<flank_event>();
  for (size_t count; flank_poll(monitor, SIZE_MAX, &event, 1, &count) == FLANK_MORE;) {
    if (count == 0) continue;
    if (info.states == 0 && event.type == FLANK_EVENT_TRACE) print_outputs(monitor);
    if (info.states == 0 || event.type != FLANK_EVENT_CUT) continue;
    for (uint32_t i = 0; i < info.states; ++i) std::printf("%.9g ", event.wear.probabilities[i]);
    std::printf("\n");
  }
  flank_monitor_free(monitor);
  flank_model_free(model);
}
