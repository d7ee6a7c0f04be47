// The C API: monitors, their samples and their commands.
#include <new>

#include "api/float_mode.h"
#include "api/handles.h"

using namespace flank;

namespace {

// Checks the options, fills in their defaults, and measures the monitor they make.
flank_result plan(const flank_model* model, const flank_options* given, flank_options& options,
                  size_t& size) {
  if (!is_live(model) || (given && !is_sized(given))) return FLANK_BAD_ARGUMENT;
  options = copy_in(given);
  if (options.ring_frames == 0) options.ring_frames = 16384;
  if (options.max_tools == 0) options.max_tools = 256;
  if (options.max_operations == 0)
    options.max_operations = options.max_tools + std::clamp<size_t>(options.max_tools, 32, 256);
  if (options.max_operations > FLANK_MAX_OPERATIONS ||
      options.ring_frames > FLANK_MAX_RING_FRAMES || options.max_tools > FLANK_MAX_TOOLS ||
      options.spare_bytes > FLANK_MAX_MODEL_BYTES) {
    return FLANK_TOO_LARGE;
  }
  Arena measure;
  flank_monitor monitor{};
  monitor.place(measure, *model, options);
  size = monitor.size + kCacheLine;
  return FLANK_OK;
}

flank_result send(flank_monitor* monitor, Command::Kind kind, uint64_t number = 0) {
  return is_live(monitor) ? monitor->ring.send({kind, number, {}, 0, 0}) : FLANK_BAD_ARGUMENT;
}

// Names are fixed in set-up, so the producer may look one up.
int index_of(const flank_monitor* monitor, const char* model) {
  return is_live(monitor) ? monitor->pipeline.spindle.magazine.index_of(model) : -1;
}

flank_result send_value(flank_monitor* monitor, Command::Kind kind, float value, float most) {
  const FloatMode mode;
  if (!is_live(monitor) || !(value >= 0 && value <= most)) return FLANK_BAD_ARGUMENT;
  Command command{kind, 0, {}, 0, 0};
  command.values[0] = value;
  return monitor->ring.send(command);
}

flank_result send_name(flank_monitor* monitor, Command::Kind kind, const char* id,
                       uint64_t number = 0, int model = 0) {
  if (!is_live(monitor) || !id || !*id || model < 0) return FLANK_BAD_ARGUMENT;
  const size_t length = strnlen(id, kNameBytes);
  if (length == kNameBytes) return FLANK_TOO_LARGE;
  Command command{kind, number, {}, model, 0};
  std::memcpy(command.id, id, length);
  return monitor->ring.send(command);
}

template <typename Work>
flank_result collect(flank_monitor* monitor, flank_event* events, size_t room, size_t* count,
                     Work work) {
  if (count) *count = 0;
  if (!is_live(monitor) || room == 0 || !is_sized(events) || !count) return FLANK_BAD_ARGUMENT;
  const FloatMode mode;
  flank_monitor::Outbox outbox{reinterpret_cast<char*>(events), events->size, room, 0};
  const flank_result result = work(outbox);
  *count = outbox.count;
  return result;
}

}  // namespace

flank_result flank_monitor_size(const flank_model* model, const flank_options* given,
                                size_t* size) {
  flank_options options;
  return size ? plan(model, given, options, *size) : FLANK_BAD_ARGUMENT;
}

flank_result flank_monitor_create_in(void* memory, size_t size, const flank_model* model,
                                     const flank_options* given, flank_monitor** monitor) {
  if (!memory || !monitor) return FLANK_BAD_ARGUMENT;
  *monitor = nullptr;
  flank_options options;
  size_t needed;
  const flank_result planned = plan(model, given, options, needed);
  if (planned != FLANK_OK) return planned;
  if (size < needed) return FLANK_NO_MEMORY;

  const FloatMode mode;
  // Every page is written now, so that none faults in the control loop. The barrier keeps the
  // compiler from turning malloc and memset into calloc, which would touch none.
  asm volatile("" : "+r"(memory));
  std::memset(memory, 0, needed);
  void* block =
      reinterpret_cast<void*>(round_up<uintptr_t>(reinterpret_cast<uintptr_t>(memory), kCacheLine));
  auto* created = new (block) flank_monitor{};
  Arena arena(block);
  created->place(arena, *model, options);
  created->start(*model);
  created->signature = kMonitorSignature;
  *monitor = created;
  return FLANK_OK;
}

flank_result flank_monitor_create(const flank_model* model, const flank_options* options,
                                  flank_monitor** monitor) {
  if (!monitor) return FLANK_BAD_ARGUMENT;
  *monitor = nullptr;
  size_t size;
  const flank_result sized = flank_monitor_size(model, options, &size);
  if (sized != FLANK_OK) return sized;
  void* memory = std::malloc(size);
  if (!memory) return FLANK_NO_MEMORY;
  const flank_result created = flank_monitor_create_in(memory, size, model, options, monitor);
  (*monitor)->allocation = memory;
  return created;
}

void flank_monitor_free(flank_monitor* monitor) {
  if (!is_live(monitor)) return;
  monitor->signature = 0;
  monitor->added.free_all();
  std::free(monitor->allocation);
}

flank_result flank_add_model(flank_monitor* monitor, const char* name, const flank_model* model) {
  if (!is_live(monitor) || !is_live(model) || !name) return FLANK_BAD_ARGUMENT;
  const FloatMode mode;
  return strnlen(name, kNameBytes) == kNameBytes ? FLANK_TOO_LARGE
                                                 : monitor->add_model(name, *model);
}

flank_result flank_push(flank_monitor* monitor, const float* samples, size_t frames) {
  if (!is_live(monitor) || (frames > 0 && !samples)) return FLANK_BAD_ARGUMENT;
  return monitor->ring.push(samples, frames);
}

flank_result flank_push_planar(flank_monitor* monitor, const float* const* channels,
                               size_t frames) {
  if (!is_live(monitor) || !channels) return FLANK_BAD_ARGUMENT;
  if (frames > 0 && std::count(channels, channels + monitor->ring.channels(), nullptr))
    return FLANK_BAD_ARGUMENT;
  return monitor->ring.push_planar(channels, frames);
}

flank_result flank_poll(flank_monitor* monitor, size_t budget, flank_event* events, size_t room,
                        size_t* count) {
  return collect(monitor, events, room, count,
                 [&](auto& outbox) { return monitor->poll(budget, outbox); });
}

flank_result flank_process(flank_monitor* monitor, const float* samples, size_t frames,
                           size_t* taken, flank_event* events, size_t room, size_t* count) {
  if (taken) *taken = 0;
  return collect(monitor, events, room, count, [&](auto& outbox) {
    if (!taken || (frames > 0 && !samples)) return FLANK_BAD_ARGUMENT;
    return monitor->process(samples, frames, *taken, outbox);
  });
}

flank_result flank_new_tool(flank_monitor* monitor, const char* id, uint32_t cuts_done) {
  return send_name(monitor, Command::new_tool, id, cuts_done, Magazine::kAsBefore);
}

flank_result flank_new_tool_with(flank_monitor* monitor, const char* id, uint32_t cuts_done,
                                 const char* model) {
  return send_name(monitor, Command::new_tool, id, cuts_done, index_of(monitor, model));
}

flank_result flank_set_operation(flank_monitor* monitor, const char* name) {
  return name && *name ? send_name(monitor, Command::operation, name)
                       : send(monitor, Command::operation);
}

flank_result flank_forget_operation(flank_monitor* monitor, const char* name) {
  return send_name(monitor, Command::forget_operation, name);
}

flank_result flank_select_tool(flank_monitor* monitor, const char* id) {
  return send_name(monitor, Command::select_tool, id);
}

flank_result flank_select_tool_with(flank_monitor* monitor, const char* id, const char* model) {
  return send_name(monitor, Command::select_tool, id, 0, index_of(monitor, model));
}

flank_result flank_forget_tool(flank_monitor* monitor, const char* id) {
  return send_name(monitor, Command::forget_tool, id);
}

flank_result flank_count_cuts(flank_monitor* monitor, uint32_t cuts) {
  return send(monitor, Command::count_cuts, cuts);
}

flank_result flank_doubt_count(flank_monitor* monitor) {
  return send(monitor, Command::doubt_count);
}

flank_result flank_measured(flank_monitor* monitor, float wear_mm) {
  return send_value(monitor, Command::measured, wear_mm, FLANK_MAX_WEAR_MM);
}

flank_result flank_set_override(flank_monitor* monitor, float share) {
  return send_value(monitor, Command::override, share, FLANK_MAX_OVERRIDE);
}

flank_result flank_relearn(flank_monitor* monitor) { return send(monitor, Command::relearn); }

flank_result flank_set_context(flank_monitor* monitor, const float* values, size_t count) {
  return flank_set_context_for(monitor, nullptr, values, count);
}

flank_result flank_set_context_for(flank_monitor* monitor, const char* model, const float* values,
                                   size_t count) {
  const int index = index_of(monitor, model);
  if (index < 0 || count != monitor->context_counts[index] || (count > 0 && !values))
    return FLANK_BAD_ARGUMENT;
  Command command{Command::context, 0, {}, index, 0};
  std::copy_n(values, count, command.values);
  return monitor->ring.send(command);
}

flank_result flank_start_cut(flank_monitor* monitor, uint32_t within) {
  return send(monitor, Command::start_cut, within);
}

flank_result flank_end_cut(flank_monitor* monitor) { return send(monitor, Command::end_cut); }

flank_result flank_set_gate(flank_monitor* monitor, int open) {
  return send(monitor, Command::gate, open != 0);
}

flank_result flank_report_gap(flank_monitor* monitor, uint32_t frames) {
  return send(monitor, Command::gap, frames);
}

flank_result flank_stream_break(flank_monitor* monitor) {
  return send(monitor, Command::stream_break);
}
