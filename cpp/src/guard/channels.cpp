#include "guard/channels.h"

namespace flank {
namespace {

constexpr float kLeastLikeness = 0.9f;                  // the cosine between two profiles
constexpr float kMostNoise = 0.2f, kMostLeadNoise = 1;  // a usual step, as a share of the peak
constexpr float kMostScatter = 0.1f;

}  // namespace

int lead_channel(const Setup& setup, const Tally& cut) {
  if (setup.has_trigger()) return setup.trigger;
  int lead = 0;
  float least = INFINITY;
  for (int c = 0; c < setup.channels.count; ++c) {
    float steps = 0;
    for (int bin = 0; bin < cut.loads.extent(); ++bin)
      steps += std::max(0.f, cut.rises.at(bin, c)) + std::max(0.f, cut.falls.at(bin, c));
    const float noise = steps / lane(cut.peak, c);
    if (noise < least) lead = c, least = noise;
  }
  return lead;
}

uint32_t channels_to_watch(const Setup& setup, const Reference& operation, const Profile& usual) {
  const LoadedBins loaded = usual.loaded_bins(operation.lead);
  uint32_t watched = setup.has_trigger() ? 1u << setup.trigger : 0;
  for (int q = 0; q < usual.quads(); ++q) {
    Quad noise{}, products{}, squares{}, lead_squares{};
    for (int i = 0; i < loaded.count; ++i) {
      const Quad load = usual[loaded.bins[i]][q],
                 lead = all(usual.at(loaded.bins[i], operation.lead));
      noise += higher(Quad{}, operation.rises[loaded.bins[i]][q]) / float(loaded.count);
      products += load * lead;
      squares += load * load;
      lead_squares += lead * lead;
    }
    const Quad likeness = magnitude(products) / (root(squares) * root(lead_squares));
    const Lanes is_steady =
        (likeness >= kLeastLikeness) & (operation.scatter.of_level(q) < kMostScatter) &
        (noise < (lane_of(operation.lead, q) ? all(kMostLeadNoise) : all(kMostNoise)));
    for (int i = 0; i < kQuad; ++i) watched |= is_steady[i] ? 1u << (q * kQuad + i) : 0;
  }
  return watched;
}

}  // namespace flank
