#include "stream/setup.h"

#include <cfloat>

namespace flank {

void Setup::load(ModelReader& file) {
  sample_rate_hz = file.number("sample_rate_hz", 1e-6, 1e12);
  channels = file.names("channels", 1, FLANK_MAX_CHANNELS);
  if (file.has("channels.units"))
    units = file.names("channels.units", channels.count, channels.count);
  for (int c = 0; c < units.count; ++c)
    scales[c] = file.number({"channels.%d.scale", c}, -FLT_MAX, FLT_MAX);
  context = file.names("context", 0, FLANK_MAX_CONTEXT);
  for (int i = 0; i < context.count; ++i) {
    categories[i] = file.names({"context.%d.categories", i}, 0, FLANK_MAX_CATEGORIES);
  }
  idle = reinterpret_cast<const float*>(file.table("idle.level", 1, channels.count, 0).data);
  idle_band = file.floats("idle.band", 1, channels.count, ModelReader::may_be_infinite);

  trigger = -1;
  if (file.has("trigger.channel")) {
    trigger = file.whole("trigger.channel", 0, channels.count - 1);
    threshold = float(file.number("trigger.threshold", -FLT_MAX, FLT_MAX));
    direction = file.whole("trigger.falling", 0, 1) ? -1.f : 1.f;
    file.require(file.ok() && direction * (threshold - idle[trigger]) > 0, "trigger.threshold",
                 "is not past the idle level");
  }

  samples = file.whole("cut.samples", FLANK_MIN_CUT_SAMPLES, FLANK_MAX_CUT_SAMPLES);
  retract = file.whole("cut.retract_samples", 0, FLANK_MAX_CUT_SAMPLES);
  repeats = file.number_or(0, "cut.repeat", 0, 1) != 0;
  short_share = float(file.number("cut.short_share", 0.01, 2));
  if (file.has("cut.factors")) {
    factors = file.floats("cut.factors", 1, 3);
    sources = file.indices("cut.sources", 1, 3, context.count + 1);
  }
}

uint32_t Setup::cut_length(const float* context) const {
  if (!factors) return samples;
  const auto factor = [&](int i) -> double {
    return sources[i] > 0 ? context[int(sources[i]) - 1] : factors[i];
  };
  const double length = 60 * factor(0) * sample_rate_hz / (factor(1) * factor(2)) + 0.5;
  constexpr int kShortest = 20;  // any less comes of a slip in the units
  return length >= kShortest && length <= FLANK_MAX_CUT_SAMPLES ? uint32_t(length) : 0;
}

}  // namespace flank
