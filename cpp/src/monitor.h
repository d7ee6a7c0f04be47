// Joins the ring to the pipeline, in one block of memory.
#pragma once

#include "pipeline.h"

struct flank_monitor {
  // Room for events in the caller's array, whose structs may be older or newer than this library's.
  struct Outbox {
    char* events;
    size_t event_size, room, count;
  };

  // Lays the monitor's buffers out after it; with an empty arena, only measures them.
  void place(flank::Arena& arena, const flank_model& model, const flank_options& options);
  void start(const flank_model& model);
  flank_result add_model(const char* name, const flank_model& model);
  flank_result swap_model(flank::ToolType& type, const flank_model& model);

  flank_result poll(size_t budget, Outbox& outbox);
  flank_result process(const float* samples, size_t frames, size_t& taken, Outbox& outbox);

  // Fixed in set-up, so both sides may read them.
  uint64_t signature;
  void* allocation;   // null in the caller's memory
  flank::Heap added;  // for the models that came later
  uint8_t context_counts[FLANK_MAX_MODELS + 1];
  flank_options options;
  size_t size;

  flank::Ring ring;
  flank::Pipeline pipeline;

 private:
  size_t histories() const { return options.max_operations + 1; }
  size_t bytes_for(const flank_model& model) const;
  void list(flank::ToolType& type, const flank_model& model);
  bool deliver(Outbox& outbox);

  flank::ToolType first_type_, none_type_;
};
