// A wait-free queue for one producer and one consumer, which both work on its slots in place.
#pragma once

#include <algorithm>
#include <atomic>

#include "base/arena.h"

namespace flank {

template <typename T>
class Queue {
 public:
  struct Run {
    T* items;
    size_t count;
  };

  // A slot is `stride` items.
  void place(Arena& arena, size_t slots, size_t stride = 1) {
    items_ = arena.take<T>(slots * stride);
    slots_ = slots;
    stride_ = stride;
  }

  // Producer. The consumer's count is read only when the cached one falls short of `wanted`.
  size_t room(size_t wanted) {
    if (slots_ - (written() - read_seen_) < wanted) {
      // Acquire: the consumer has finished reading the slots it gave back.
      read_seen_ = read_.load(std::memory_order_acquire);
    }
    return slots_ - (written() - read_seen_);
  }
  Run writable(size_t wanted) { return run(written(), std::min(wanted, room(wanted))); }
  // Release: the slots' contents are visible before their count is.
  void publish(size_t count) { written_.store(written() + count, std::memory_order_release); }
  // Relaxed: only this side stores it.
  uint64_t written() const { return written_.load(std::memory_order_relaxed); }

  // Consumer, in the mirror image.
  size_t waiting(size_t wanted) {
    if (written_seen_ - read() < wanted) written_seen_ = written_.load(std::memory_order_acquire);
    return written_seen_ - read();
  }
  Run readable(size_t wanted) { return run(read(), std::min(wanted, waiting(wanted))); }
  void release(size_t count) { read_.store(read() + count, std::memory_order_release); }
  uint64_t read() const { return read_.load(std::memory_order_relaxed); }

 private:
  static_assert(std::atomic<uint64_t>::is_always_lock_free, "the ring must not lock");

  // Up to `count` slots that lie side by side.
  Run run(uint64_t from, size_t count) const {
    const size_t slot = from % slots_;
    return {items_ + slot * stride_, std::min(count, slots_ - slot)};
  }

  T* items_ = nullptr;
  size_t slots_ = 0, stride_ = 0;
  // A cache line for each side, so that neither's stores evict the other's.
  alignas(kCacheLine) std::atomic<uint64_t> written_{0};
  uint64_t read_seen_ = 0;
  alignas(kCacheLine) std::atomic<uint64_t> read_{0};
  uint64_t written_seen_ = 0;
};

}  // namespace flank
