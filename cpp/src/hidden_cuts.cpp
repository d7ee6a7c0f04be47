#include "hidden_cuts.h"

namespace flank {
namespace {

constexpr float kLeastLoad = 1.f / 3;  // of a usual cut's
constexpr uint64_t kLongestCuts = 4;  // load that lasts for more cuts than this is a new idle level

}  // namespace

HiddenCuts::Finding HiddenCuts::take(const Setup& setup, const GuardLimits& guard,
                                     const float* means, const float* drift, uint32_t frames,
                                     uint32_t cut_length) {
  Finding finding = nothing;
  for (int c = 0; c < setup.channels.count && guard.present; ++c) {
    if (c == setup.trigger) continue;
    Channel& channel = channels_[c];
    const int q = c / kQuad, lane = c % kQuad;
    const float rest = channel.has_rested ? channel.rest : drift[c];
    const bool is_loaded = guard.direction[0][q][lane] * (means[c] - rest) >
                           std::max(kLeastLoad * guard.scale[0][q][lane], setup.idle_band[c]);
    const bool was_long = channel.loaded >= cut_length / 2;
    if (!is_loaded && was_long) return reset(), made;
    if (!is_loaded || channel.loaded > kLongestCuts * cut_length) {
      channel = {true, drift[c], 0};
    } else if (channel.has_rested) {
      channel.loaded += frames;
      if (was_long) finding = under_way;
    }
  }
  return finding;
}

}  // namespace flank
