/* Keeps the tools' state on disk.
 *
 * Even copying that state out of a monitor takes too long for a servo period, and longer with each
 * tool. So the real-time thread only notes each period in a journal. An ordinary thread replays the
 * journal into a twin monitor, which thereby holds the same state, and saves the twin's. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "source.h"

typedef struct {
  const char* path;
  int lock;
  Spindle twin;
  void* state;
  size_t state_room;

  char* journal;
  size_t journal_size, largest_period;
  _Alignas(64) atomic_size_t noted; /* offsets in the journal, each written by one thread */
  _Alignas(64) atomic_size_t replayed;

  _Alignas(64) atomic_bool is_closing, cannot_write, fell_behind;
  bool has_lock, has_thread;
  pthread_t thread;
} Keeper;

/* Locks the file, restores `spindle` from it if it exists, and starts the thread. */
bool keeper_open(Keeper* keeper, const char* path, Spindle* spindle, const flank_model* model,
                 size_t tools, const Pace* pace);

/* For the real-time thread: wait-free. */
void keeper_note(Keeper* keeper, const Period* period);
bool keeper_has_fault(const Keeper* keeper);

/* Saves `spindle`, whose thread must have stopped. Also undoes a failed keeper_open. */
void keeper_close(Keeper* keeper, const Spindle* spindle);
