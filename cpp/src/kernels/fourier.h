// A real transform of 1,024 samples, as a complex one of 512 = 32 x 16. Each butterfly works on
// whole rows, so no vector is ever shuffled.

constexpr int kReversed[32] = {0, 16, 8, 24, 4, 20, 12, 28, 2, 18, 10, 26, 6, 22, 14, 30,
                               1, 17, 9, 25, 5, 21, 13, 29, 3, 19, 11, 27, 7, 23, 15, 31};

struct Complex {
  Vec re, im;

  Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  Complex operator*(Complex other) const {
    return {fma(re, other.re, -(im * other.im)), fma(re, other.im, im * other.re)};
  }
};

// Imaginary parts lie kFrameMagnitudes after their real parts.
inline Complex get(const float* at) { return {load(at), load(at + kFrameMagnitudes)}; }
inline void put(float* at, Complex z) {
  store(at, z.re);
  store(at + kFrameMagnitudes, z.im);
}

// Transforms every column, from rows in bit-reversed order to rows in natural order.
template <int kRows>
void transform_columns(const Twiddles& twiddles, float* z) {
  constexpr int kColumns = kFrameMagnitudes / kRows;
  for (int half = 1; half < kRows; half *= 2) {
    for (int k = 0; k < half; ++k) {
      const int turn = k * 16 / half;
      const Complex w{splat(twiddles.column_re[turn]), splat(twiddles.column_im[turn])};
      for (int row = k; row < kRows; row += 2 * half) {
        for (int column = 0; column < kColumns; column += kLanes) {
          float* upper = z + row * kColumns + column;
          float* lower = upper + half * kColumns;
          const Complex a = get(upper), b = get(lower) * w;
          put(upper, a + b);
          put(lower, a - b);
        }
      }
    }
  }
}

void magnitudes(const Twiddles& twiddles, const float* __restrict samples,
                float* __restrict scratch, float* __restrict out) {
  constexpr int n = kFrameMagnitudes;
  float* const a = scratch;
  float* const b = scratch + 2 * n;
  // The first sample is taken out of all, and put back into 0 Hz: a level far from zero would
  // otherwise drown the small magnitudes in its rounding.
  const float level = samples[0];
  for (int row = 0; row < 32; ++row) {
    const float* pairs = samples + kReversed[row] * 32;
    for (int column = 0; column < 16; ++column) {
      a[row * 16 + column] = pairs[2 * column] - level;
      a[n + row * 16 + column] = pairs[2 * column + 1] - level;
    }
  }
  transform_columns<32>(twiddles, a);
  for (int column = 0; column < 16; ++column) {
    float* row = b + kReversed[2 * column] * 32;
    for (int k = 0; k < 32; ++k) {
      row[k] = a[k * 16 + column];
      row[n + k] = a[n + k * 16 + column];
    }
    for (int k = 0; k < 32; k += kLanes) {
      const int at = column * 32 + k;
      put(row + k,
          get(row + k) * Complex{load(twiddles.middle_re + at), load(twiddles.middle_im + at)});
    }
  }
  transform_columns<16>(twiddles, b);
  // Z[k] and the conjugate of Z[n - k] part the even samples' transform from the odd ones'.
  a[0] = b[0];
  a[n] = -b[n];
  for (int k = 1; k < n; ++k) {
    a[k] = b[n - k];
    a[n + k] = -b[2 * n - k];
  }
  for (int k = 0; k < n; k += kLanes) {
    const Complex z = get(b + k), mirror = get(a + k), odd = z - mirror;
    const Complex w{load(twiddles.last_re + k), load(twiddles.last_im + k)};
    const Complex x = z + mirror + Complex{odd.im, -odd.re} * w;
    store(out + k, splat(0.5f) * sqrt(fma(x.re, x.re, x.im * x.im)));
  }
  out[0] = __builtin_fabsf(b[0] + b[n] + level * kFrameSamples);
}
