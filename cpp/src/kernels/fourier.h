// A real transform of 1,024 samples, as a complex one of 512 = 32 x 16. Each butterfly works on
// whole rows, so vectors are shuffled only between the two halves.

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

// Imaginary parts lie kSliceMagnitudes after their real parts.
inline Complex get(const float* at) { return {load(at), load(at + kSliceMagnitudes)}; }
inline void put(float* at, Complex z) {
  store(at, z.re);
  store(at + kSliceMagnitudes, z.im);
}

inline Complex times_minus_i(Complex z) { return {z.im, -z.re}; }

// Transforms every column, from rows in bit-reversed order to rows in natural order, joining four
// shorter transforms in each pass. An odd stage goes first, where it needs no twiddle.
template <int kRows>
void transform_columns(const Twiddles& twiddles, float* z) {
  constexpr int kColumns = kSliceMagnitudes / kRows;
  for (int at = 0; kRows == 32 && at < kSliceMagnitudes; at += 2 * kColumns) {
    for (float* row = z + at; row < z + at + kColumns; row += kLanes) {
      const Complex a = get(row), b = get(row + kColumns);
      put(row, a + b);
      put(row + kColumns, a - b);
    }
  }
  for (int quarter = kRows == 32 ? 2 : 1; quarter < kRows; quarter *= 4) {
    const int apart = quarter * kColumns;
    for (int k = 0; k < quarter; ++k) {
      const auto turned = [&](Complex x, int times) {
        const int turn = times * k * 8 / quarter;
        return k == 0
                   ? x
                   : x * Complex{splat(twiddles.column_re[turn]), splat(twiddles.column_im[turn])};
      };
      for (int at = k * kColumns; at < kSliceMagnitudes; at += 4 * apart) {
        for (float* row = z + at; row < z + at + kColumns; row += kLanes) {
          const Complex a = get(row), b = turned(get(row + apart), 2);
          const Complex c = turned(get(row + 2 * apart), 1), d = turned(get(row + 3 * apart), 3);
          put(row, (a + b) + (c + d));
          put(row + apart, (a - b) + times_minus_i(c - d));
          put(row + 2 * apart, (a + b) - (c + d));
          put(row + 3 * apart, (a - b) - times_minus_i(c - d));
        }
      }
    }
  }
}

// From 32 rows of 16 to 16 rows of 32 in bit-reversed order, a block of four by four at a time.
inline void transpose(const float* from, float* to) {
  for (int row = 0; row < 32; row += kQuad) {
    for (int column = 0; column < 16; column += kQuad) {
      const auto in = [&](int i) { return quad_at(from + (row + i) * 16 + column); };
      const auto out = [&](int i, Quad quad) {
        __builtin_memcpy(to + kReversed[2 * (column + i)] * 32 + row, &quad, sizeof quad);
      };
      const auto early = [](Quad a, Quad b) { return Quad{a[0], b[0], a[1], b[1]}; };
      const auto late = [](Quad a, Quad b) { return Quad{a[2], b[2], a[3], b[3]}; };
      const Quad a = early(in(0), in(2)), b = early(in(1), in(3)), c = late(in(0), in(2)),
                 d = late(in(1), in(3));
      out(0, early(a, b));
      out(1, late(a, b));
      out(2, early(c, d));
      out(3, late(c, d));
    }
  }
}

void magnitudes(const Twiddles& twiddles, const float* __restrict samples,
                float* __restrict scratch, float* __restrict out) {
  constexpr int n = kSliceMagnitudes;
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
  transpose(a, b);
  transpose(a + n, b + n);
  for (int column = 1; column < 16; ++column) {
    float* row = b + kReversed[2 * column] * 32;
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
    const Complex x = z + mirror + times_minus_i(odd) * w;
    store(out + k, splat(0.5f) * sqrt(fma(x.re, x.re, x.im * x.im)));
  }
  out[0] = __builtin_fabsf(b[0] + b[n] + level * kSliceSamples);
}
