// Joins the ring to the pipeline, in one block of memory.
#pragma once

#include "pipeline.h"

struct flank_monitor {
  // Room for events in the caller's array, whose structs may be older or newer than this library's.
  struct Outbox {
    char* events;
    size_t event_size, room, count;
  };

  // Lays the monitor's buffers out after it; with an empty arena, only measures them. What depends
  // on the model comes last, so that another model can take its place.
  void place(flank::Arena& arena, const flank_model& model, const flank_options& options);
  void start(const flank_model& model);

  flank_result poll(size_t budget, Outbox& outbox);
  flank_result process(const float* samples, size_t frames, size_t& taken, Outbox& outbox);
  flank_result swap_model(const flank_model& model);

  // Fixed at creation, so both sides may read them.
  uint64_t signature;
  void* allocation;  // null in the caller's memory
  size_t context_count;
  flank_options options;
  size_t model_offset, size;  // where the model's buffers start, and where the block ends

  flank::Ring ring;
  flank::Pipeline pipeline;

 private:
  char* model_buffers() { return reinterpret_cast<char*>(this) + model_offset; }
  bool deliver(Outbox& outbox);
};
