// Stacked GRU cells: equations 8 to 11 of Caggiano et al., with a bias.
#pragma once

#include "wear/layer.h"

namespace flank {

constexpr int kMaxCells = 4;

struct GruWeights {
  // Columns are the update gate, the reset gate and the candidate.
  struct Cell {
    Matrix input, recurrent;
    const float* bias;
    int units;
  };

  void load(ModelReader& file, int inputs);
  int outputs() const { return cells[count - 1].units; }

  Cell cells[kMaxCells];
  int count;
};

// A step is split so that `prepare`, which needs no new input, can be done ahead of time.
class Gru {
 public:
  void place(Arena& arena, const GruWeights& cells, const Kernels& kernels);

  void reset();  // prepared, from a zero state
  const float* step(const float* x);
  void prepare();

 private:
  const GruWeights* model_;
  const Kernels* kernels_;
  float *hidden_[kMaxCells], *recurrent_[kMaxCells];
  float *from_input_, *gates_, *candidate_, *zeros_;
};

}  // namespace flank
