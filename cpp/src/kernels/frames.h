// Kernels over staged frames. A `Vec` holds kLanes / kQuad whole frames.

constexpr int kFramesPerVec = kLanes / kQuad;

typedef float Quad __attribute__((vector_size(16)));

template <typename V>
inline V load_as(const float* values) {
  V v;
  __builtin_memcpy(&v, values, sizeof v);
  return v;
}

inline void store_quad(float* values, Quad quad) { __builtin_memcpy(values, &quad, sizeof quad); }

// Combines the frames of a vector into one.
template <typename Combine>
inline Quad fold(Vec vec, Combine combine) {
  float lanes[kLanes];
  store(lanes, vec);
  Quad folded = load_as<Quad>(lanes);
  for (int i = kQuad; i < kLanes; i += kQuad) folded = combine(folded, load_as<Quad>(lanes + i));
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

void stage(const float* samples, int stride, int channels, int frames, const float* offset,
           float* staged) {
  int frame = 0;
  if (stride == kQuad) {
    const Vec offsets = repeat_frame(offset);
    for (; frame + 4 * kFramesPerVec <= frames; frame += 4 * kFramesPerVec) {
      for (int i = 0; i < 4 * kLanes; i += kLanes) {
        store(staged + frame * kQuad + i, load(samples + frame * kQuad + i) - offsets);
      }
    }
  }
  const Quad offsets = load_as<Quad>(offset);
  for (; frame < frames; ++frame) {
    const float* x = samples + frame * stride;
    const Quad lanes = channels == kQuad
                           ? load_as<Quad>(x)
                           : Quad{x[0], channels > 1 ? x[1] : 0, channels > 2 ? x[2] : 0, 0};
    store_quad(staged + frame * kQuad, lanes - offsets);
  }
}

struct Running {
  Vec sum, squares, low, high;

  void add(Vec x, Vec first) {
    const Vec difference = x - first;
    sum += difference;
    squares = fma(difference, difference, squares);
    low = min(low, x);
    high = max(high, x);
  }
};

void summarise(const float* staged, int frames, Summary& summary) {
  const Vec first = repeat_frame(staged);
  const float* const end = staged + frames * kQuad;
  Running even{splat(0), splat(0), first, first}, odd = even, rest = even;
  const float* x = staged;
  for (; end - x >= 4 * kLanes; x += 4 * kLanes) {
    even.add(load(x), first);
    odd.add(load(x + kLanes), first);
    even.add(load(x + 2 * kLanes), first);
    odd.add(load(x + 3 * kLanes), first);
  }
  for (; x < end; x += kQuad) rest.add(repeat_frame(x), first);
  const Vec share = splat(1.f / kFramesPerVec);  // `rest` saw each of its frames in every place
  store_quad(summary.first, load_as<Quad>(staged));
  store_quad(summary.sum, fold_sum(fma(rest.sum, share, even.sum + odd.sum)));
  store_quad(summary.squares, fold_sum(fma(rest.squares, share, even.squares + odd.squares)));
  store_quad(summary.low, fold_min(min(rest.low, min(even.low, odd.low))));
  store_quad(summary.high, fold_max(max(rest.high, max(even.high, odd.high))));
}

void swings(const float* staged, int frames, Swings& swings) {
  static_assert(kSmoothing == 4, "the sums below have four terms");
  const Vec infinity = splat(__builtin_inff());
  Vec low = infinity, high = -infinity, step_low = infinity, step_high = -infinity;
  const auto add = [&](const float* x, auto read) {
    const Vec now = (read(x) + read(x - 4)) + (read(x - 8) + read(x - 12));
    const Vec before = (read(x - 16) + read(x - 20)) + (read(x - 24) + read(x - 28));
    low = min(low, now);
    high = max(high, now);
    step_low = min(step_low, now - before);
    step_high = max(step_high, now - before);
  };
  const float* const end = staged + frames * kQuad;
  for (; end - staged >= kLanes; staged += kLanes) {
    add(staged, [](const float* x) { return load(x); });
  }
  for (; staged < end; staged += kQuad) add(staged, [](const float* x) { return repeat_frame(x); });
  const Vec mean = splat(1.f / kSmoothing);
  store_quad(swings.low, fold_min(low * mean));
  store_quad(swings.high, fold_max(high * mean));
  store_quad(swings.step_low, fold_min(step_low * mean));
  store_quad(swings.step_high, fold_max(step_high * mean));
}
