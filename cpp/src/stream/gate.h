// While the gate is closed, frames are counted and otherwise ignored.
#pragma once

#include "stream/spans.h"

namespace flank {

class Gate {
 public:
  bool is_open() const { return is_open_; }

  void open(uint64_t frame) {
    is_open_ = true;
    opened_at_ = frame;
  }

  // True if it has now been open several times running for long enough to cut, with no cut.
  bool close(uint64_t frame, uint32_t cut_length, bool is_cutting) {
    constexpr int kMostEmptyMoves = 3;  // a program may well feed through air now and then
    is_open_ = false;
    if (is_cutting || frame < opened_at_ || frame - opened_at_ < span::most_of_a_cut(cut_length))
      return false;
    empty_moves_ = std::min(empty_moves_ + 1, kMostEmptyMoves);
    return empty_moves_ == kMostEmptyMoves;
  }

  void note_cut() {
    opened_at_ = UINT64_MAX;
    empty_moves_ = 0;
  }

 private:
  bool is_open_ = true;
  uint64_t opened_at_ = UINT64_MAX;  // unless a cut has come since
  int empty_moves_ = 0;
};

}  // namespace flank
