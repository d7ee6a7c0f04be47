/* A qemu plugin. Whenever an aarch64 program reads the clock, it prints the instructions run since
 * the last reading, so the code that times a stretch also counts it. No package carries
 * qemu-plugin.h, hence the declarations. */
#include <stdint.h>
#include <stdio.h>

typedef uint64_t Word;
struct Block;
void qemu_plugin_register_vcpu_tb_trans_cb(Word id, void (*callback)(Word, struct Block*));
void qemu_plugin_register_vcpu_tb_exec_cb(struct Block* block, void (*callback)(unsigned, void*),
                                          int flags, void* data);
void qemu_plugin_register_vcpu_syscall_cb(Word id, void (*callback)(Word, unsigned, int64_t));
size_t qemu_plugin_tb_n_insns(const struct Block* block);

enum { CLOCK_GETTIME = 113 };

int qemu_plugin_version = 4;
static _Thread_local size_t count;

static void executed(unsigned cpu, void* instructions) { count += (size_t)instructions; }

static void translated(Word id, struct Block* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, executed, 0, (void*)qemu_plugin_tb_n_insns(block));
}

static void called(Word id, unsigned cpu, int64_t number) {
  if (number != CLOCK_GETTIME) return;
  fprintf(stderr, "instructions %zu\n", count);
  count = 0;
}

int qemu_plugin_install(Word id) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_vcpu_syscall_cb(id, called);
  return 0;
}
