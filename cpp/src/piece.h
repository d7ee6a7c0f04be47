// The unit in which a cut is worked through.
#pragma once

#include <algorithm>

#include "setup.h"

namespace flank {

constexpr int kPieceFrames = 256;
constexpr int kMaxQuads = FLANK_MAX_CHANNELS / kQuad;

// Equal bins that stretch to a cut's length, and go on past its end.
struct Bins {
  uint64_t start(int bin) const { return uint64_t(bin) * length / count; }
  int at(uint64_t position) const { return int(((position + 1) * count - 1) / length); }

  uint32_t length;
  int count;
};

// A run of a cut's frames, free of drift, that crosses no bin's edge. Where pieces start depends
// only on the position in the cut, and sums are taken a whole piece at a time. That is why events
// are bit-identical however the stream is split into blocks.
class Piece {
 public:
  void place(Arena& arena, const Setup& setup, const Kernels& kernels) {
    kernels_ = &kernels;
    channels_ = setup.channels.count;
    quads = setup.quads();
    storage_ = arena.take<float>(quads * kStride);
  }

  // Frames are four channels wide. Those just before the piece are at negative indices.
  float* quad(int q, int frame = 0) const {
    return storage_ + q * kStride + (kLead + frame) * kQuad;
  }
  float& at(int channel, int frame) const { return quad(channel / kQuad, frame)[channel % kQuad]; }

  // Puts frames after those held, and summarises just them. They are held once `frames` is raised.
  void stage(const float* samples, int count, const float* drift) {
    for (int q = 0, c = 0; q < quads; ++q, c += kQuad) {
      kernels_->stage(samples + c, channels_, std::min(kQuad, channels_ - c), count, drift + c,
                      quad(q, frames));
    }
    summarise(frames, count);
  }

  void summarise(int first, int count) {
    if (first == summary_first_ && count == summary_count_ && first != frames) return;
    for (int q = 0; q < quads; ++q) kernels_->summarise(quad(q, first), count, summary[q]);
    summary_first_ = first;
    summary_count_ = count;
  }

  float low(int channel) const { return summary[channel / kQuad].low[channel % kQuad]; }
  float high(int channel) const { return summary[channel / kQuad].high[channel % kQuad]; }
  float first(int channel) const { return summary[channel / kQuad].first[channel % kQuad]; }
  float sum(int channel) const { return summary[channel / kQuad].sum[channel % kQuad]; }
  float squares(int channel) const { return summary[channel / kQuad].squares[channel % kQuad]; }
  double total(int channel) const { return double(first(channel)) * frames + sum(channel); }

  // Makes it look as if the first frame staged had always been there.
  void extend_back() {
    for (int q = 0; q < quads; ++q) {
      for (int frame = -kLead; frame < 0; ++frame) std::copy_n(quad(q), kQuad, quad(q, frame));
    }
  }

  void next() {
    for (int q = 0; q < quads; ++q) {
      std::memmove(quad(q, -kLead), quad(q, frames - kLead), kLead * kQuad * sizeof(float));
    }
    frames = 0;
  }

  int quads = 0;
  int frames = 0;
  Summary summary[kMaxQuads];

 private:
  static constexpr int kLead = kLookBack + 1;
  static constexpr int kStride = (kLead + kPieceFrames) * kQuad;

  const Kernels* kernels_;
  float* storage_;
  int channels_;
  int summary_first_ = 0, summary_count_ = 0;
};

}  // namespace flank
