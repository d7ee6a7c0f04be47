// The C API: saving and restoring what a monitor remembers.
#include "api/handles.h"
#include "storage/merge.h"

using namespace flank;

namespace {

Bytes bytes_at(const void* data, size_t size) { return {static_cast<const uint8_t*>(data), size}; }
Buffer buffer_at(void* data, size_t room) { return {static_cast<uint8_t*>(data), room}; }

}  // namespace

flank_result flank_state_size(const flank_monitor* monitor, size_t* size) {
  if (!is_live(monitor) || !size) return FLANK_BAD_ARGUMENT;
  *size = monitor->pipeline.state.most_size();
  return FLANK_OK;
}

flank_result flank_save_state(const flank_monitor* monitor, void* buffer, size_t room,
                              size_t* size) {
  return with(monitor, [&](const Pipeline& pipeline) {
    return buffer && size ? pipeline.state.save(buffer_at(buffer, room), *size)
                          : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_restore_state(flank_monitor* monitor, const void* bytes, size_t size) {
  return with(monitor, [&](Pipeline& pipeline) {
    if (!bytes) return FLANK_BAD_ARGUMENT;
    return pipeline.spindle.segmenter.is_cutting() ? FLANK_BUSY
                                                   : pipeline.state.restore(bytes_at(bytes, size));
  });
}

flank_result flank_changes_size(const flank_monitor* monitor, size_t* size) {
  if (!is_live(monitor) || !size) return FLANK_BAD_ARGUMENT;
  *size = monitor->pipeline.state.most_changes_size();
  return FLANK_OK;
}

flank_result flank_save_changes(flank_monitor* monitor, void* buffer, size_t room, size_t* size) {
  return with(monitor, [&](Pipeline& pipeline) {
    return buffer && size ? pipeline.state.save_changes(buffer_at(buffer, room), *size)
                          : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_save_references(const flank_monitor* monitor, void* buffer, size_t room,
                                   size_t* size) {
  return with(monitor, [&](const Pipeline& pipeline) {
    return buffer && size ? pipeline.state.save_references(buffer_at(buffer, room), *size)
                          : FLANK_BAD_ARGUMENT;
  });
}

flank_result flank_merge_changes(const void* state, size_t state_size, const void* changes,
                                 size_t changes_size, void* merged, size_t room, size_t* size) {
  if (!state || !changes || !merged || merged == state || !size) return FLANK_BAD_ARGUMENT;
  return merge_changes(bytes_at(state, state_size), bytes_at(changes, changes_size),
                       buffer_at(merged, room), *size);
}
