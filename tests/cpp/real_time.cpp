// Proves that a monitor, once created, never allocates, locks or makes a system call. A child runs
// under seccomp's strict mode, with the allocator and the locks wrapped by the linker. To show that
// this would catch a slip, other children make one of each on purpose.
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

namespace {
volatile bool forbidden = false;
}

#define WRAP(result, name, parameters, arguments) \
  extern "C" result __real_##name parameters;     \
  extern "C" result __wrap_##name parameters {    \
    if (forbidden) syscall(SYS_exit, 2);          \
    return __real_##name arguments;               \
  }
WRAP(void*, malloc, (size_t size), (size))
WRAP(int, posix_memalign, (void** block, size_t alignment, size_t size), (block, alignment, size))
WRAP(void, free, (void* block), (block))
WRAP(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))

namespace {

// Every producer and consumer call, with holes that bring every kind of event.
bool use_everything(Rig& rig, Rig& retrained, std::vector<float>& hole,
                    std::vector<uint8_t>& state) {
  flank_monitor* monitor = rig.monitor;
  const size_t frames = rig.frames_in(hole);
  const float* planes[FLANK_MAX_CHANNELS];
  std::fill_n(planes, FLANK_MAX_CHANNELS, hole.data());
  flank_event events[32];
  events[0].size = sizeof events[0];
  size_t count, taken, size, cuts = 0;
  for (int round = 0; round < 6; ++round) {
    if (round % 3 == 0) flank_new_tool(monitor, "T1", 0);
    flank_select_tool(monitor, "T1");
    flank_set_context(monitor, nullptr, 0);
    flank_start_cut(monitor, 0);
    flank_push(monitor, hole.data(), frames);
    flank_poll(monitor, SIZE_MAX, events, 32, &count);
    for (size_t i = 0; i < count; ++i) cuts += events[i].type == FLANK_EVENT_CUT;
    flank_set_gate(monitor, round != 4);
    flank_push_planar(monitor, planes, frames);
    while (flank_push(monitor, hole.data(), frames) == FLANK_OK) continue;
    flank_count_cuts(monitor, 1);
    flank_report_gap(monitor, 1);
    flank_stream_break(monitor);
    flank_set_gate(monitor, 1);
    flank_forget_tool(monitor, "T2");
    while (flank_process(monitor, nullptr, 0, &taken, events, 32, &count) == FLANK_MORE) continue;
    flank_check_clock(monitor, round, 1);
    flank_acknowledge(monitor);
    flank_relearn(monitor);
    flank_save_changes(monitor, state.data(), state.size(), &size);
    flank_set_limit(monitor, 1);
    flank_set_warning(monitor, 1);
    flank_set_sensitivity(monitor, 2);
    if (rig.status().tools != 1 ||
        flank_save_state(monitor, state.data(), state.size(), &size) != FLANK_OK ||
        flank_restore_state(monitor, state.data(), size) != FLANK_OK ||
        flank_swap_model(monitor, round % 2 ? rig.model : retrained.model) != FLANK_OK) {
      return false;
    }
    if (round >= 2) hole[hole.size() / 2] = round == 2 ? 1000 : NAN;
  }
  return cuts >= 6;
}

bool survives(const Sample& sample, void (*slip)()) {
  const pid_t child = fork();
  if (child == 0) {
    Rig rig(sample), retrained(sample);
    std::vector<float> hole = sample.hole();
    std::vector<uint8_t> state(1 << 20);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    forbidden = true;
    const bool worked = use_everything(rig, retrained, hole, state);
    slip();
    syscall(SYS_exit, worked ? 0 : 1);
  }
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

TEST(a_monitor_never_allocates_locks_or_calls_the_system) {
  for (const Sample& sample : every_front_end()) CHECK(survives(sample, [] {}));
}

TEST(each_of_those_would_be_caught) {
  static void* volatile block;
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  CHECK(!survives({}, [] { block = std::malloc(1); }) && !block);
  CHECK(!survives({}, [] { pthread_mutex_lock(&mutex); }));
  CHECK(!survives({}, [] { getppid(); }));
}
