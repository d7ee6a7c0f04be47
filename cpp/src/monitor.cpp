#include "monitor.h"

using namespace flank;

void flank_monitor::place(Arena& arena, const flank_model& model, const flank_options& chosen) {
  options = chosen;
  context_count = model.setup.context.count;
  arena.take<flank_monitor>(1);
  ring.place(arena, options.ring_frames, model.setup.channels.count);
  stream.place(arena, options.max_tools, options.trace != 0);
  model_offset = arena.used();
  stream.place_model(arena, model);
  size = arena.used() + options.spare_bytes;
}

// True if there is room left, and so no event waits. A full outbox stops all work, which keeps the
// arrays of a trace event as they are until the caller has read them.
bool flank_monitor::deliver(Outbox& outbox) {
  while (stream.has_event() && outbox.count < outbox.room) {
    char* slot = outbox.events + outbox.count++ * outbox.event_size;
    std::memcpy(slot, &stream.take_event(), sizeof(flank_event));
    std::memcpy(slot, &outbox.event_size, sizeof outbox.event_size);
  }
  return outbox.count < outbox.room;
}

flank_result flank_monitor::poll(size_t budget, Outbox& outbox) {
  // Commands are bounded too, or a busy producer could keep this call going for ever.
  for (int commands = 0; deliver(outbox);) {
    const Ring::Next next = ring.next(std::max<size_t>(budget, 1));
    if (next.command) {
      if (commands++ == FLANK_MAX_COMMANDS) break;
      stream.apply(*next.command);
      ring.finish_command();
    } else if (next.frames == 0) {
      return FLANK_OK;
    } else if (budget == 0) {
      break;
    } else {
      const size_t taken = stream.process(next.samples, next.frames);
      ring.finish_frames(taken);
      budget -= taken;
    }
  }
  return FLANK_MORE;
}

flank_result flank_monitor::process(const float* samples, size_t frames, size_t& taken,
                                    Outbox& outbox) {
  if (poll(options.ring_frames, outbox) == FLANK_MORE) return FLANK_MORE;
  while (taken < frames) {
    taken += stream.process(samples + taken * ring.channels(), frames - taken);
    if (!deliver(outbox)) return FLANK_MORE;
  }
  return FLANK_OK;
}

flank_result flank_monitor::swap_model(const flank_model& model) {
  const flank_model& old = stream.model();
  if (!model.takes_same_stream(old)) return FLANK_MISMATCH;
  if (stream.is_cutting()) return FLANK_BUSY;
  if (&model == &old) return FLANK_OK;
  Arena measure;
  stream.place_model(measure, model);
  const bool fits = measure.used() <= size - model_offset;
  char* buffers = reinterpret_cast<char*>(this) + model_offset;
  Arena arena(buffers);
  stream.place_model(arena, fits ? model : old);
  if (!fits) return FLANK_NO_MEMORY;
  std::memset(buffers, 0, arena.used());
  stream.start_model();
  stream.carry_over_from(old);
  return FLANK_OK;
}
