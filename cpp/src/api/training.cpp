// The C API: parts of the runtime that training runs alone, so that they are written only once.
#include "api/handles.h"

using namespace flank;

flank_result flank_run_ratios(const flank_model* model, const char* operation, const float* numbers,
                              const float* values, size_t cuts, float* inputs, float* loads) {
  if (!is_live(model) || model->encoders.ratio_settings.count == 0 || !numbers || !values ||
      !inputs || !loads)
    return FLANK_BAD_ARGUMENT;
  const FloatMode mode;
  const Encoders& encoders = model->encoders;
  const int channels = encoders.count, bins = encoders.bins;
  const Habit* habit = encoders.habits.of(operation ? operation : "");
  if (!habit) return FLANK_BAD_ARGUMENT;
  Ratios ratios;
  Loads earlier{};
  ratios.attach(encoders.ratio_settings, model->setup.quads());
  for (size_t cut = 0; cut < cuts;
       ++cut, values += channels * 2 * bins, loads += LoadSettings::kInputs * channels) {
    if (!(numbers[cut] >= 1 && numbers[cut] < 4e9f)) return FLANK_BAD_ARGUMENT;
    ratios.begin();
    for (int bin = 0; bin < bins; ++bin) {
      Quad means[kMaxQuads] = {}, variances[kMaxQuads] = {};
      for (int c = 0; c < channels; ++c) {
        const float* pair = values + 2 * (c * bins + bin);
        means[c / kQuad][c % kQuad] = pair[0];
        variances[c / kQuad][c % kQuad] = pair[1] * pair[1];
      }
      ratios.take_bin(bin, means, variances);
    }
    ratios.finish(*habit);
    earlier.add(encoders.load_settings, *habit, uint32_t(numbers[cut]), ratios.levels(), loads);
    for (int i = 0; i < encoders.ratio_settings.count * channels; ++i)
      *inputs++ = ratios.at(i / channels, i % channels);
  }
  return FLANK_OK;
}

flank_result flank_run_filter(const flank_model* model, int joined, const float* evidence,
                              size_t cuts, float* beliefs) {
  if (!is_live(model) || !model->calibration.has_filter || !evidence || !beliefs)
    return FLANK_BAD_ARGUMENT;
  const FloatMode mode;
  Filter filter(model->calibration.filter);
  for (; cuts > 0; --cuts, evidence += 3) {
    filter.take_cuts(1, evidence[0], evidence[1], joined != 0);
    for (double value : {filter.wear(), filter.deviation(), filter.rate()})
      *beliefs++ = float(value);
    if (!std::isnan(evidence[2])) filter.take_reading(evidence[2]);
  }
  return FLANK_OK;
}
