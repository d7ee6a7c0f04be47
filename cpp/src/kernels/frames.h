// Kernels over frames of four channels. A `Vec` holds kFramesPerVec of them.

constexpr int kFramesPerVec = kLanes / kQuad;

inline const float* floats(const Quad* frames) { return reinterpret_cast<const float*>(frames); }

inline Quad quad_at(const float* values) {
  Quad quad;
  __builtin_memcpy(&quad, values, sizeof quad);
  return quad;
}

// Combines the frames of a vector into one.
template <typename Combine>
inline Quad fold(Vec vec, Combine combine) {
  float lanes[kLanes];
  store(lanes, vec);
  Quad folded = quad_at(lanes);
  for (int i = kQuad; i < kLanes; i += kQuad) folded = combine(folded, quad_at(lanes + i));
  return folded;
}

inline Quad fold_sum(Vec vec) {
  return fold(vec, [](Quad a, Quad b) { return a + b; });
}
inline Quad fold_min(Vec vec) {
  return fold(vec, [](Quad a, Quad b) { return a < b ? a : b; });
}
inline Quad fold_max(Vec vec) {
  return fold(vec, [](Quad a, Quad b) { return a > b ? a : b; });
}

void gather(const float* x, int stride, int channels, int frames, Quad* staged) {
  const auto each = [&](auto read) {
    for (const Quad* end = staged + frames; staged < end; x += stride) *staged++ = read();
  };
  if (channels == 1) each([&] { return Quad{x[0], 0, 0, 0}; });
  if (channels == 2) each([&] { return Quad{x[0], x[1], 0, 0}; });
  if (channels == 3) each([&] { return Quad{x[0], x[1], x[2], 0}; });
  if (channels == 4) each([&] { return quad_at(x); });
}

template <bool kSquares>
struct Running {
  Vec sum, squares, low, high;

  void add(Vec x, Vec first) {
    const Vec term = kSquares ? x - first : x;
    sum += term;
    if (kSquares) squares = fma(term, term, squares);
    low = min(low, x);
    high = max(high, x);
  }
};

template <bool kSquares>
void summarise(const float* x, int frames, const float* drift, Quad* staged, Summary& summary) {
  const Vec drifts = repeat_frame(drift), first = repeat_frame(x) - drifts;
  Running<kSquares> even{splat(0), splat(0), first, first}, odd = even, rest = even;
  for (int left = frames / (4 * kFramesPerVec); left > 0; --left) {
    const Vec a = load(x) - drifts, b = load(x + kLanes) - drifts;
    const Vec c = load(x + 2 * kLanes) - drifts, d = load(x + 3 * kLanes) - drifts;
    float* to = reinterpret_cast<float*>(staged);
    store(to, a);
    store(to + kLanes, b);
    store(to + 2 * kLanes, c);
    store(to + 3 * kLanes, d);
    staged += 4 * kFramesPerVec;
    even.add(a, first);
    odd.add(b, first);
    even.add(c, first);
    odd.add(d, first);
    x += 4 * kLanes;
  }
  for (int left = frames % (4 * kFramesPerVec); left > 0; --left, x += kQuad) {
    rest.add(repeat_frame(x) - drifts, first);
    *staged++ = quad_at(x) - quad_at(drift);
  }
  const Vec share = splat(1.f / kFramesPerVec);  // `rest` saw each of its frames in every place
  summary.first = kSquares ? fold_min(first) : Quad{};
  summary.sum = fold_sum(fma(rest.sum, share, even.sum + odd.sum));
  if (kSquares) summary.squares = fold_sum(fma(rest.squares, share, even.squares + odd.squares));
  summary.low = fold_min(min(rest.low, min(even.low, odd.low)));
  summary.high = fold_max(max(rest.high, max(even.high, odd.high)));
}

void swings(const Quad* staged, int frames, Swings& swings) {
  static_assert(kSmoothing == 4, "the sums below have four terms");
  constexpr int kVectors = kSmoothing / kFramesPerVec;
  const auto sum_at = [](const Quad* x, auto read) {
    return (read(floats(x)) + read(floats(x - 1))) + (read(floats(x - 2)) + read(floats(x - 3)));
  };
  const auto several = [](const float* x) { return load(x); };
  const auto one = [](const float* x) { return repeat_frame(x); };
  const Vec infinity = splat(__builtin_inff());
  Vec low = infinity, high = -infinity, step_low = infinity, step_high = -infinity;
  const auto add = [&](Vec now, Vec before) {
    low = min(low, now);
    high = max(high, now);
    step_low = min(step_low, now - before);
    step_high = max(step_high, now - before);
  };
  Vec before[kVectors];
  for (int v = 0; v < kVectors; ++v)
    before[v] = sum_at(staged - kSmoothing + v * kFramesPerVec, several);
  for (; frames >= kSmoothing; frames -= kSmoothing) {
    for (int v = 0; v < kVectors; ++v, staged += kFramesPerVec) {
      const Vec now = sum_at(staged, several);
      add(now, before[v]);
      before[v] = now;
    }
  }
  for (; frames > 0; --frames, ++staged) add(sum_at(staged, one), sum_at(staged - kSmoothing, one));
  const Vec mean = splat(1.f / kSmoothing);
  swings = {fold_min(low * mean), fold_max(high * mean), fold_min(step_low * mean),
            fold_max(step_high * mean)};
}
