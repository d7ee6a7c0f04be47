// NEON, for the Cortex-A57: no half-precision arithmetic and no dot products.
#include <arm_neon.h>

#include "kernels/kernels.h"

namespace flank {
namespace {

using Vec = float32x4_t;
constexpr int kLanes = 4;

inline Vec load(const float* x) { return vld1q_f32(x); }
inline void store(float* x, Vec v) { vst1q_f32(x, v); }
inline Vec splat(float x) { return vdupq_n_f32(x); }
inline Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
inline Vec min(Vec a, Vec b) { return vminq_f32(a, b); }
inline Vec max(Vec a, Vec b) { return vmaxq_f32(a, b); }
inline Vec sqrt(Vec v) { return vsqrtq_f32(v); }
template <int kBits>
inline Vec shift_bits_up(Vec v) {
  return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(v), kBits));
}
inline Vec repeat_frame(const float* frame) { return load(frame); }
inline Vec samples_for(const float* frame, int v) { return splat(load(frame)[v / 2]); }

#include "kernels/rows.h"
// These build on the rows.
#include "kernels/dense.h"
#include "kernels/fourier.h"
#include "kernels/frames.h"

}  // namespace

const Kernels kNeon = {"neon", accumulate, activate, project, stage, summarise, swings, magnitudes};

}  // namespace flank
