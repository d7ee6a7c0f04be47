#include <cmath>

#include "kernels/kernels.h"

namespace flank {
namespace {

void turn(int k, int n, float& re, float& im) {
  const double angle = -2 * M_PI * k / n;
  re = float(std::cos(angle));
  im = float(std::sin(angle));
}

}  // namespace

void fill(Twiddles& t) {
  for (int k = 0; k < 32; ++k) turn(k, 32, t.column_re[k], t.column_im[k]);
  for (int k = 0; k < kSliceMagnitudes; ++k) {
    turn((k / 32) * (k % 32), kSliceMagnitudes, t.middle_re[k], t.middle_im[k]);
    turn(k, kSliceSamples, t.last_re[k], t.last_im[k]);
  }
}

}  // namespace flank
