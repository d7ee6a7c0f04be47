// libFuzzer on the model and state loaders. Each input gets a new checksum, or that would stop
// every mutation at the door, and whatever loads is then run.
#include <fstream>

#include "format/container.h"
#include "rig.h"

namespace {

void run(const flank_model* model, flank_monitor* monitor) {
  auto info = sized<flank_model_info>();
  flank_model_describe(model, &info);
  const float context[FLANK_MAX_CONTEXT] = {};
  flank_set_context(monitor, context, info.context);
  const std::vector<float> hole = Sample{"", int(info.channels), info.states ? 1024 : 40}.hole();
  for (int i = 0; i < 3; ++i) {
    flank_start_cut(monitor, 0);
    flank_push(monitor, hole.data(), hole.size() / info.channels);
    auto event = sized<flank_event>();
    size_t count;
    while (flank_poll(monitor, SIZE_MAX, &event, 1, &count) == FLANK_MORE) continue;
  }
}

void write(const std::string& path, const std::vector<uint8_t>& bytes) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace

// The last argument is the corpus folder, which gets a seed of each kind.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::string corpus = (*argv)[*argc - 1];
  for (const char* front_end : {"envelope", "raw"})
    write(corpus + "/" + front_end, tiny(front_end).model());
  write(corpus + "/spectrum", Sample{"spectrum", 1, 1024}.model());
  Rig rig(tiny());
  flank_new_tool(rig.monitor, "T1", 0);
  rig.feed(rig.sample.hole());
  write(corpus + "/state", rig.state());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < flank::kHeaderBytes + flank::kChecksumBytes) return 0;
  std::vector<uint8_t> bytes(data, data + size);
  const bool is_state = bytes[5] == 'S';
  flank::close_container(bytes.data(), size, is_state ? "FLANKSTA" : "FLANKMDL", 2 - bytes[8] % 2);
  if (is_state) {
    Rig rig(tiny());
    std::vector<uint8_t> merged(2 * size + 8192), own = rig.state();
    size_t merged_size;
    flank_merge_changes(own.data(), own.size(), &bytes[flank::kHeaderBytes],
                        size - flank::kHeaderBytes - flank::kChecksumBytes, merged.data(),
                        merged.size(), &merged_size);
    if (flank_restore_state(rig.monitor, bytes.data(), size) == FLANK_OK)
      run(rig.model, rig.monitor);
    return 0;
  }
  flank_model* model;
  if (flank_model_load(bytes.data(), size, &model) != FLANK_OK) return 0;
  const flank_options options{sizeof options, 2048, 1, 0, 0, 0, 0, 0};
  flank_monitor* monitor;
  CHECK(flank_monitor_create(model, &options, &monitor) == FLANK_OK);
  flank_new_tool(monitor, "T1", 0);
  run(model, monitor);
  flank_monitor_free(monitor);
  flank_model_free(model);
  return 0;
}
