// Turns a cut's pieces into codes. The first layer is summed as they arrive, so no cut is stored.
#pragma once

#include "encoders.h"
#include "piece.h"

namespace flank {

class FrontEnd {
 public:
  void place(Arena& arena, const Setup& setup, const Encoders& encoders, const Kernels& kernels,
             bool keep_values);

  // False if this front end cannot take a cut of that length.
  bool begin(uint32_t length);

  // The next position after `position` at which a piece must end.
  uint64_t next_edge(uint64_t position) const;

  void take(const Piece& piece, uint64_t position);
  void finish(float* codes);

  // With keep_values: a row for each channel.
  const float* values() const { return values_; }
  size_t values_per_channel() const { return room_; }

 private:
  // Count, mean and summed squared deviation, which merge without cancelling.
  struct Moments {
    double count, mean, deviation;
  };

  void take_envelope(const Piece& piece, uint64_t position);
  void take_raw(const Piece& piece, uint64_t position);
  void take_spectrum(const Piece& piece, uint64_t position);
  void finish_frame(uint64_t frame);
  void keep(int e, size_t first, const float* values, size_t count);
  float* sums(int e) const { return sums_ + e * kMaxUnits; }
  size_t raw_sums_size() const { return setup_->quads() * model_->raw_passes * 2 * kRawWords; }

  const Setup* setup_;
  const Encoders* model_;
  const Kernels* kernels_;
  Bins bins_;
  Moments moments_[FLANK_MAX_CHANNELS];
  float *sums_, *scratch_, *raw_sums_, *frames_, *transform_, *values_;
  double* frame_codes_;  // summed over a cut's frames
  size_t room_;
};

}  // namespace flank
