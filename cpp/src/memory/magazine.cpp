#include "memory/magazine.h"

namespace flank {
namespace {

float* lay_out(Arena& arena, Estimator& estimator, const Setup& setup, const flank_model& model,
               size_t histories, bool trace) {
  estimator.place(arena, setup, model.encoders, model.head, *model.kernels, trace);
  return arena.take<float>(histories * RecentCuts::floats(model.head));
}

}  // namespace

size_t ToolType::bytes_for(const flank_model& model, size_t histories, bool trace) {
  Arena measure;
  Estimator estimator;
  lay_out(measure, estimator, model.setup, model, histories, trace);
  return measure.used();
}

void ToolType::attach(const flank_model& next, size_t histories, bool trace) {
  std::memset(memory.data, 0, bytes_for(next, histories, trace));
  model = &next;
  setup = next.setup;
  idle.attach(setup);
  context.attach(setup);
  limits.attach(next.calibration);
  Arena arena(memory.data);
  recent_cuts = lay_out(arena, estimator, setup, next, histories, trace);
}

EarlierCuts ToolType::new_history(size_t index) const {
  const size_t floats = RecentCuts::floats(model->head);
  std::fill_n(recent_cuts + index * floats, floats, 0.f);
  return {{recent_cuts + index * floats, model->head}};
}

Settings ToolType::settings() const {
  Settings settings;
  for (int i = 0; i < FLANK_MAX_CONTEXT; ++i) {
    const bool is_setting = i < setup.context.count && !model->sensors.counts_up(setup, i);
    settings.values[i] = is_setting ? context.values()[i] : NAN;
  }
  return settings;
}

int Magazine::index_of(const char* name) const {
  for (int i = 0; i < count_; ++i) {
    if (std::strcmp(types_[i]->name.text, name ? name : "") == 0) return i;
  }
  return -1;
}

}  // namespace flank
