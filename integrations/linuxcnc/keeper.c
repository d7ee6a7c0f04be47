#include "keeper.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "files.h"
#include "report.h"

enum { JOURNAL_SECONDS = 30, MAX_JOURNAL_BYTES = 64 << 20, REST_NS = 50 * 1000 * 1000 };

/* Periods lie end to end. Both threads start over where the largest might no longer fit. */
static size_t after(const Keeper* keeper, size_t offset, const Period* period) {
  offset += period_size(period->frames, keeper->twin.channels);
  return offset + keeper->largest_period <= keeper->journal_size ? offset : 0;
}

void keeper_note(Keeper* keeper, const Period* period) {
  if (atomic_load_explicit(&keeper->fell_behind, memory_order_relaxed)) return;
  const size_t offset = atomic_load_explicit(&keeper->noted, memory_order_relaxed);
  /* Acquire: the twin has finished reading whatever is overwritten here. */
  const size_t unread = atomic_load_explicit(&keeper->replayed, memory_order_acquire);
  const size_t next = after(keeper, offset, period);
  if (next == unread || (offset < unread && offset + keeper->largest_period >= unread)) {
    atomic_store(&keeper->fell_behind, true);
    complain("%s: the disk has stalled, so tools will be saved only when LinuxCNC exits",
             keeper->path);
    return;
  }
  memcpy(keeper->journal + offset, period, period_size(period->frames, keeper->twin.channels));
  /* Release: whoever sees the offset sees the period. */
  atomic_store_explicit(&keeper->noted, next, memory_order_release);
}

bool keeper_has_fault(const Keeper* keeper) { return keeper->cannot_write || keeper->fell_behind; }

static bool save(Keeper* keeper, const Spindle* spindle) {
  size_t size;
  flank_save_state(spindle->monitor, keeper->state, keeper->state_room, &size);
  const bool saved = write_whole(keeper->path, keeper->state, size);
  if (!saved && !keeper->cannot_write) {
    complain("%s: cannot be written: %s", keeper->path, strerror(errno));
  }
  if (keeper->cannot_write == saved) keeper->cannot_write = !saved;
  return saved;
}

/* True if something happened that a restart must not forget. */
static bool replay(Keeper* keeper) {
  Spindle* twin = &keeper->twin;
  const size_t noted = atomic_load_explicit(&keeper->noted, memory_order_acquire);
  size_t offset = atomic_load_explicit(&keeper->replayed, memory_order_relaxed);
  bool has_news = false;
  while (offset != noted) {
    const Period* period = (const Period*)(keeper->journal + offset);
    const uint32_t events = twin->events;
    flank_status before = twin->status;
    spindle_step(twin, period);
    before.frames = twin->status.frames;
    has_news |= twin->events != events || memcmp(&before, &twin->status, sizeof before) != 0;
    offset = after(keeper, offset, period);
  }
  atomic_store_explicit(&keeper->replayed, offset, memory_order_release);
  return has_news;
}

static void* keep(void* argument) {
  Keeper* keeper = argument;
  pthread_setname_np(pthread_self(), "flank-keeper");
  for (bool is_unsaved = false; !keeper->is_closing;) {
    nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
    is_unsaved |= replay(keeper);
    if (is_unsaved) is_unsaved = !save(keeper, &keeper->twin);
  }
  return NULL;
}

static bool lock(Keeper* keeper) {
  keeper->lock = lock_beside(keeper->path);
  keeper->has_lock = keeper->lock >= 0;
  if (keeper->has_lock) return true;
  if (errno == EWOULDBLOCK) {
    return complain(
        "%s: is in use by another program or spindle. Stop that, or give another state=",
        keeper->path);
  }
  return complain("%s: cannot be written, for want of a lock: %s", keeper->path, strerror(errno));
}

static bool restore(Keeper* keeper, Spindle* spindle) {
  size_t size;
  void* bytes = read_whole(keeper->path, &size);
  if (!bytes) return errno == ENOENT || complain("%s: %s", keeper->path, strerror(errno));
  const flank_result result = flank_restore_state(spindle->monitor, bytes, size);
  flank_restore_state(keeper->twin.monitor, bytes, size);
  free(bytes);
  if (result == FLANK_TOO_LARGE) {
    return complain("%s: holds more tools than there is room for: raise tools=", keeper->path);
  }
  return result == FLANK_OK ||
         complain("%s: cannot be used as the tools' state: %s. To forget all tools, move it away",
                  keeper->path, flank_result_text(result));
}

bool keeper_open(Keeper* keeper, const char* path, Spindle* spindle, const flank_model* model,
                 size_t tools, const Pace* pace) {
  keeper->path = path;
  const flank_result opened = spindle_open(&keeper->twin, model, tools);
  if (opened != FLANK_OK) return complain("%s: %s", path, flank_result_text(opened));
  if (!lock(keeper) || !restore(keeper, spindle)) return false;
  if (!can_write(path)) return complain("%s: cannot be written: %s", path, strerror(errno));

  const size_t usual_period = period_size((size_t)pace->frames_a_period + 1, spindle->channels);
  keeper->largest_period = period_size(pace->block_frames, spindle->channels);
  const double wanted = JOURNAL_SECONDS * 1e9 / pace->period_ns * (double)usual_period;
  keeper->journal_size = (size_t)fmin(wanted, MAX_JOURNAL_BYTES) + 4 * keeper->largest_period;
  keeper->journal = malloc(keeper->journal_size);
  flank_state_size(spindle->monitor, &keeper->state_room);
  keeper->state = malloc(keeper->state_room);
  if (!keeper->journal || !keeper->state) return complain("%s: %s", path, strerror(ENOMEM));
  explicit_bzero(keeper->journal, keeper->journal_size); /* so that no page faults later */

  /* Signals stay with LinuxCNC's own threads. */
  sigset_t all, mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  const int error = pthread_create(&keeper->thread, NULL, keep, keeper);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  keeper->has_thread = error == 0;
  return keeper->has_thread || complain("%s: no thread to save it: %s", path, strerror(error));
}

void keeper_close(Keeper* keeper, const Spindle* spindle) {
  if (keeper->has_thread) {
    keeper->is_closing = true;
    pthread_join(keeper->thread, NULL);
    if (spindle->started) save(keeper, spindle);
  }
  if (keeper->has_lock) close(keeper->lock);
  spindle_close(&keeper->twin);
  free(keeper->journal);
  free(keeper->state);
}
