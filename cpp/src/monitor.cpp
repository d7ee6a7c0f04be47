#include "monitor.h"

#include "base/sized.h"

using namespace flank;

void flank_monitor::place(Arena& arena, const flank_model& model, const flank_options& chosen) {
  options = chosen;
  context_count = model.setup.context.count;
  arena.take<flank_monitor>(1);
  ring.place(arena, options.ring_frames, model.setup.channels.count);
  pipeline.spindle.tools.place(arena, options.max_tools);
  pipeline.cut.configure(options);
  model_offset = arena.used();
  pipeline.place(arena, model, options.trace);
  size = arena.used() + options.spare_bytes;
}

void flank_monitor::start(const flank_model& model) {
  Arena arena(model_buffers());
  pipeline.attach(model, pipeline.place(arena, model, options.trace));
}

// True if there is room left, and so no event waits. A full outbox stops all work, which keeps the
// arrays of a trace event as they are until the caller has read them.
bool flank_monitor::deliver(Outbox& outbox) {
  while (pipeline.spindle.events.any() && outbox.count < outbox.room) {
    char* slot = outbox.events + outbox.count++ * outbox.event_size;
    copy_out(pipeline.spindle.events.take(), slot, outbox.event_size);
  }
  return outbox.count < outbox.room;
}

flank_result flank_monitor::poll(size_t budget, Outbox& outbox) {
  // Commands are bounded too, or a busy producer could keep this call going for ever.
  for (int commands = 0; deliver(outbox);) {
    const Ring::Next next = ring.next(std::max<size_t>(budget, 1));
    if (next.command) {
      if (commands++ == FLANK_MAX_COMMANDS) break;
      pipeline.apply(*next.command);
      ring.finish_command();
    } else if (next.frames == 0) {
      return FLANK_OK;
    } else if (budget == 0) {
      break;
    } else {
      const size_t taken = pipeline.process(next.samples, next.frames);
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
    taken += pipeline.process(samples + taken * ring.channels(), frames - taken);
    if (!deliver(outbox)) return FLANK_MORE;
  }
  return FLANK_OK;
}

flank_result flank_monitor::swap_model(const flank_model& model) {
  const flank_model& old = *pipeline.spindle.model;
  if (!model.takes_same_stream(old)) return FLANK_MISMATCH;
  if (pipeline.spindle.segmenter.is_cutting()) return FLANK_BUSY;
  if (&model == &old) return FLANK_OK;
  Arena measure;
  pipeline.place(measure, model, options.trace);
  if (measure.used() > size - model_offset) {
    Arena arena(model_buffers());
    pipeline.place(arena, old, options.trace);
    return FLANK_NO_MEMORY;
  }
  std::memset(model_buffers(), 0, measure.used());
  start(model);
  return FLANK_OK;
}
