#include "guard/scatter.h"

namespace flank {
namespace {

constexpr int kShapeBins = 3;
constexpr float kOneBin = 0.75f;      // the last alone is weaker evidence
constexpr uint32_t kRemembered = 20;  // cuts
constexpr float kScatters = 4;        // to the limit of a warning
constexpr float kLeastLevel = 0.12f, kLeastRipple = 0.15f, kLeastShape = 0.095f;
constexpr float kFirstLevel = 0.03f, kFirstRipple = 0.02f, kFirstShape = 0.02f;  // scatters
constexpr float kEdgeLevel = 0.07f, kEdgeShape = 0.035f;

Quad log_ratio(Quad a, Quad b) {
  const Quad ratio = a / b;
  return ratio == ratio ? logarithm(lower(all(1e3f), higher(all(1e-3f), ratio))) : ratio;
}

Quad limit(Quad mean_square, float least) {
  return higher(all(least), kScatters * root(mean_square));
}

float limit(float mean_square, float least) {
  return std::max(least, kScatters * std::sqrt(mean_square));
}

}  // namespace

Difference::Difference(const Profile& cut, const Profile& reference, int lead) {
  LoadedBins shared = reference.loaded_bins(lead);
  const auto is_unseen = [&](int bin) { return std::isnan(cut.at(bin, lead)); };
  shared.count =
      int(std::remove_if(shared.bins, shared.bins + shared.count, is_unseen) - shared.bins);
  for (int q = 0; q < cut.quads(); ++q) {
    Quad ours{}, theirs{};
    for (int i = 0; i < shared.count; ++i) {
      ours += cut[shared.bins[i]][q];
      theirs += reference[shared.bins[i]][q];
    }
    level[q] = log_ratio(ours, theirs);
    ripple[q] = log_ratio(cut.ripple()[q], reference.ripple()[q]);
  }
  gain = std::isnan(lane(level, lead)) ? 1 : std::exp(lane(level, lead));

  bins = shared.count ? shared.bins[shared.count - 1] + 1 : 0;
  std::fill_n(shape, bins, NAN);
  float sums[kGuardBins + 1] = {0};
  for (int i = 0; i < shared.count; ++i)
    sums[i + 1] = sums[i] + cut.at(shared.bins[i], lead) / reference.at(shared.bins[i], lead);
  for (int i = 2; i < shared.count; ++i) {
    const int first = std::max(i - kShapeBins, 0), last = std::min(i + kShapeBins, shared.count);
    const float before = (sums[i] - sums[first]) / float(i - first),
                after = (sums[last] - sums[i]) / float(last - i);
    shape[shared.bins[i]] = 2 * (after - before) / (after + before);  // near enough the logarithm
    if (last - i == 1) shape[shared.bins[i]] *= kOneBin;
  }
}

void Scatter::begin(float ripple_frames) {
  count_ = 0;
  std::fill_n(trend_, kMaxQuads, Quad{});
  std::fill_n(level_, kMaxQuads, all(kFirstLevel * kFirstLevel));
  std::fill_n(ripple_, kMaxQuads, all(kFirstRipple * kFirstRipple + 2.25f / ripple_frames));
  std::fill_n(shape_, kGuardBins, kFirstShape * kFirstShape);
}

void Scatter::begin_between_edges(const Scatter& within_one) {
  *this = within_one;
  count_ = 1;
  std::fill_n(trend_, kMaxQuads, Quad{});
  for (Quad& level : level_) level = higher(level, all(kEdgeLevel * kEdgeLevel));
  for (float& shape : shape_) shape = std::max(shape, kEdgeShape * kEdgeShape);
}

// A difference counts only up to its limit, so that one odd cut cannot hide the next.
void Scatter::take(const Difference& difference, int quads) {
  count_ = std::min(count_, kRemembered - 1) + 1;
  const float weight = 1 / float(count_ + 1);
  const auto take_quad = [&](Quad& mean_square, Quad seen, float least) {
    const Quad most = limit(mean_square, least), square = lower(seen * seen, most * most);
    mean_square = known_or(mean_square + weight * (square - mean_square), mean_square);
  };
  for (int q = 0; q < quads; ++q) {
    const Quad surprise = known_or(difference.level[q] - trend_[q], Quad{});
    trend_[q] += weight * lower(all(kLeastLevel), higher(all(-kLeastLevel), surprise));
    take_quad(level_[q], difference.level[q] - trend_[q], kLeastLevel);
    take_quad(ripple_[q], difference.ripple[q], kLeastRipple);
  }
  for (int bin = 0; bin < difference.bins; ++bin) {
    const float seen = std::min(std::abs(difference.shape[bin]), limit(shape_[bin], kLeastShape));
    if (!std::isnan(seen)) shape_[bin] += weight * (seen * seen - shape_[bin]);
  }
}

flank_warning Scatter::judge(const Difference& difference, int lead, int quads,
                             Allowance more) const {
  if (std::abs(lane(difference.level, lead) - lane(trend_, lead)) >
      (std::min(limit(lane(level_, lead), kLeastLevel), more.most_level) + more.level) * more.slack)
    return FLANK_WARNING_LEVEL;
  for (int bin = 0; bin < difference.bins; ++bin) {
    if (std::abs(difference.shape[bin]) >
        (limit(shape_[bin], kLeastShape) + more.shape) * more.slack)
      return FLANK_WARNING_SHAPE;
  }
  for (int q = 0; q < quads; ++q) {
    if (any(magnitude(difference.ripple[q]) >
            (limit(ripple_[q], kLeastRipple) + more.ripple) * more.slack))
      return FLANK_WARNING_RIPPLE;
  }
  return FLANK_WARNING_NONE;
}

}  // namespace flank
