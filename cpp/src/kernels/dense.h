// Matrix products and activations.

template <int kVectors>
inline void add_row(const float* row, Vec x, Vec* sums) {
  for (int v = 0; v < kVectors; ++v) sums[v] = fma(load(row + v * kLanes), x, sums[v]);
}

// kChains copies of the sums take turns, so that a narrow tile still hides the latency of fma.
template <int kWidth>
void accumulate_tile(const float* rows, int count, const float* x, const float* start, float* y) {
  constexpr int kVectors = kWidth / kLanes;
  constexpr int kChains = kVectors < 8 ? 8 / kVectors : 1;
  Vec sums[kChains][kVectors];
  for (auto& chain : sums) {
    for (Vec& sum : chain) sum = splat(0);
  }
  const float* const end = x + count;
  for (; end - x >= kChains; x += kChains, rows += kChains * kWidth) {
    for (int chain = 0; chain < kChains; ++chain) {
      add_row<kVectors>(rows + chain * kWidth, splat(x[chain]), sums[chain]);
    }
  }
  for (; x < end; ++x, rows += kWidth) add_row<kVectors>(rows, splat(*x), sums[0]);
  for (int v = 0; v < kVectors; ++v) {
    for (int chain = 1; chain < kChains; ++chain) sums[0][v] += sums[chain][v];
    store(y + v * kLanes, load(start + v * kLanes) + sums[0][v]);
  }
}

void accumulate(const Matrix& matrix, int first, int count, const float* x, const float* start,
                float* y) {
  for (int done = 0; done < matrix.width; done += kTile, start += kTile, y += kTile) {
    const int width = matrix.width - done < kTile ? matrix.width - done : kTile;
    const float* rows = matrix.tiles + size_t(done) * matrix.inputs + size_t(first) * width;
    if (width == 64) accumulate_tile<64>(rows, count, x, start, y);
    if (width == 48) accumulate_tile<48>(rows, count, x, start, y);
    if (width == 32) accumulate_tile<32>(rows, count, x, start, y);
    if (width == 16) accumulate_tile<16>(rows, count, x, start, y);
    if (width < kTile) return;
  }
}

// exp(x) - 1, accurate relative to a small x too. exp(x) = 2^n exp(r) with |r| <= ln(2) / 2; adding
// kMagic rounds to n and leaves n + 127, the exponent field of 2^n, in the low bits.
inline Vec exp_minus_one(Vec x) {
  constexpr float kMagic = 12582912.f + 127;
  x = min(max(x, splat(-80)), splat(80));
  const Vec biased = fma(x, splat(1.44269504f), splat(kMagic));
  const Vec n = biased - splat(kMagic), power = shift_bits_up<23>(biased);
  const Vec r = fma(n, splat(2.12194440e-4f), fma(n, splat(-0.693359375f), x));
  // In pairs, so that the terms need not wait for one another.
  const Vec r2 = r * r;
  const Vec early = fma(r, splat(1.f / 6), splat(1.f / 2));
  const Vec late = fma(r2, splat(1.f / 720), fma(r, splat(1.f / 120), splat(1.f / 24)));
  return fma(fma(fma(late, r2, early), r2, r), power, power - splat(1));
}

template <typename Function>
inline void apply(float* values, int count, Function function) {
  for (int i = 0; i < count; i += kLanes) store(values + i, function(load(values + i)));
}

void activate(Activation activation, float* values, int count) {
  if (activation == Activation::relu) {
    apply(values, count, [](Vec x) { return max(splat(0), x); });
  } else if (activation == Activation::tanh) {
    apply(values, count, [](Vec x) {
      const Vec e = exp_minus_one(x + x);
      return e / (e + splat(2));
    });
  } else if (activation == Activation::sigmoid) {
    apply(values, count, [](Vec x) { return splat(1) / (exp_minus_one(-x) + splat(2)); });
  }
}
