// The C API: models and names.
#include <cmath>
#include <cstdio>
#include <new>

#include "api/float_mode.h"
#include "api/handles.h"

using namespace flank;

namespace {

template <size_t kCount>
const char* name_of(int index, const char* const (&names)[kCount]) {
  return size_t(index) < kCount ? names[index] : "";
}

const Kernels* find_kernels(const char* name) {
  size_t index = 0;
  while (name && flank_kernels_name(index) && std::strcmp(flank_kernels_name(index), name) != 0)
    ++index;
  return available_kernels(index);
}

flank_model* new_model(const char* kernels) {
  void* memory = std::malloc(sizeof(flank_model));
  if (!memory) return nullptr;
  auto* model = new (memory) flank_model{};
  model->signature = kModelSignature;
  model->kernels = find_kernels(kernels);
  return model;
}

}  // namespace

const char* flank_version(void) { return FLANK_VERSION; }

const char* flank_result_text(int result) {
  constexpr const char* kFailures[] = {"done",
                                       "bad argument",
                                       "not enough memory",
                                       "damaged",
                                       "written by a later release of flank",
                                       "past a size limit",
                                       "no room for the command in the ring",
                                       "not possible during a cut",
                                       "other channels, units, sample rate or context",
                                       "kernels that this processor cannot run"};
  constexpr const char* kNotices[] = {"done", "more to do",
                                      "the ring was full and frames were lost"};
  return result < 0 ? name_of(int(0u - unsigned(result)), kFailures) : name_of(result, kNotices);
}

const char* flank_advice_name(int advice) {
  static constexpr const char* kNames[] = {"unknown", "continue", "change_soon", "change"};
  return name_of(advice, kNames);
}

const char* flank_reason_name(int reason) {
  static constexpr const char* kNames[] = {"",
                                           "limit",
                                           "no_tool",
                                           "too_many_tools",
                                           "no_cut_yet",
                                           "no_network",
                                           "no_limit",
                                           "not_validated",
                                           "no_context",
                                           "outside_training",
                                           "sensor_fault",
                                           "gap",
                                           "interrupted",
                                           "short_cut",
                                           "alarm",
                                           "count_uncertain",
                                           "doubtful_state",
                                           "not_recorded",
                                           "breakage",
                                           "bad_clock",
                                           "no_trigger",
                                           "count",
                                           "unusual_start",
                                           "outlived",
                                           "implausible",
                                           "learning",
                                           "no_first_cuts",
                                           "too_many_operations",
                                           "no_model",
                                           "override"};
  return name_of(reason, kNames);
}

const char* flank_warning_name(int warning) {
  static constexpr const char* kNames[] = {"", "level", "ripple", "shape"};
  return name_of(warning, kNames);
}

const char* flank_alarm_name(int alarm) {
  static constexpr const char* kNames[] = {"breakage", "overload", "missing_tool", "sensor_fault"};
  return __builtin_popcount(alarm) == 1 ? name_of(__builtin_ctz(alarm), kNames) : "";
}

const char* flank_kernels_name(size_t index) {
  const Kernels* kernels = available_kernels(index);
  return kernels ? kernels->name : nullptr;
}

flank_result flank_model_load(const void* bytes, size_t size, flank_model** model) {
  return flank_model_load_with(bytes, size, nullptr, model, nullptr, 0);
}

flank_result flank_model_load_with(const void* bytes, size_t size, const char* kernels,
                                   flank_model** model, char* why, size_t why_size) {
  const FloatMode mode;
  const auto fail = [&](flank_result result, const char* cause = "") {
    if (why)
      std::snprintf(why, why_size, "%s%s%s", flank_result_text(result), *cause ? ": " : "", cause);
    return result;
  };
  if (!bytes || !model) return fail(FLANK_BAD_ARGUMENT);
  *model = nullptr;
  if (size > FLANK_MAX_MODEL_BYTES) return fail(FLANK_TOO_LARGE);
  if (!find_kernels(kernels)) return fail(FLANK_UNSUPPORTED);
  flank_model* loaded = new_model(kernels);
  if (!loaded) return fail(FLANK_NO_MEMORY);
  const char* cause = "";
  const flank_result result = loaded->load({static_cast<const uint8_t*>(bytes), size}, cause);
  if (result == FLANK_OK) {
    *model = loaded;
  } else {
    fail(result, cause);
    flank_model_free(loaded);
  }
  return result;
}

flank_result flank_model_blank(const flank_blank* blank, flank_model** model) {
  if (!is_sized(blank) || !model) return FLANK_BAD_ARGUMENT;
  const FloatMode mode;
  *model = new_model(nullptr);
  const flank_result result = *model ? (*model)->describe_blank(copy_in(blank)) : FLANK_NO_MEMORY;
  if (result != FLANK_OK) flank_model_free(std::exchange(*model, nullptr));
  return result;
}

void flank_model_free(flank_model* model) {
  if (!is_live(model)) return;
  model->file.heap.free_all();
  std::free(model);
}

flank_result flank_model_describe(const flank_model* model, flank_model_info* info) {
  if (!is_live(model) || !is_sized(info)) return FLANK_BAD_ARGUMENT;
  const flank_model_info described{0,
                                   model->setup.sample_rate_hz,
                                   uint32_t(model->setup.channels.count),
                                   uint32_t(model->setup.context.count),
                                   uint32_t(model->calibration.states),
                                   model->calibration.limit,
                                   model->calibration.target,
                                   model->kernels->name};
  return copy_out(described, info);
}

const char* flank_channel_name(const flank_model* model, size_t channel) {
  return is_live(model) ? model->setup.channels[channel] : nullptr;
}

const char* flank_channel_unit(const flank_model* model, size_t channel) {
  return is_live(model) ? model->setup.units[channel] : nullptr;
}

double flank_channel_scale(const flank_model* model, size_t channel) {
  return flank_channel_unit(model, channel) ? model->setup.scales[channel] : NAN;
}

flank_result flank_check_limit(const flank_model* model, float limit, float* meant) {
  const FloatMode mode;
  if (meant) *meant = NAN;
  if (!is_live(model) || !(limit > 0) || std::isinf(limit)) return FLANK_BAD_ARGUMENT;
  if (model->calibration.allows(limit)) return FLANK_OK;
  if (meant) *meant = model->calibration.meant_by(limit);
  return FLANK_TOO_LARGE;
}

const char* flank_context_name(const flank_model* model, size_t context) {
  return is_live(model) ? model->setup.context[context] : nullptr;
}

const char* flank_category_name(const flank_model* model, size_t context, size_t category) {
  return flank_context_name(model, context) ? model->setup.categories[context][category] : nullptr;
}

const char* flank_state_name(const flank_model* model, size_t state) {
  return is_live(model) ? model->head.state_names[state] : nullptr;
}

flank_result flank_read_section(const flank_model* model, size_t index, flank_array* array) {
  const Section* section = is_live(model) ? model->file.at(index) : nullptr;
  if (!section || !is_sized(array)) return FLANK_BAD_ARGUMENT;
  return copy_out(
      flank_array{0, section->name, section->element, section->rows, section->columns, section + 1},
      array);
}
