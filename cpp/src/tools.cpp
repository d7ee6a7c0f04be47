#include "tools.h"

namespace flank {

void Tools::place_counts(Arena& arena, size_t most_tools) {
  most = int(most_tools);
  tools_ = arena.take<Tool>(most);
  clocks_ = arena.take<Clocks>(most);
}

void Tools::place_histories(Arena& arena, const flank_model& model) {
  kept_ = model.head.window - 1;
  features_ = model.head.features();
  states_ = model.calibration.states;
  levels_ = model.guard.present ? kProfiles * Guard::profile_size(model.setup) : 0;
  history_bytes = sizeof(History) +
                  (levels_ + round_up<size_t>(kept_ * features_, kQuad) / kQuad) * sizeof(Quad);
  histories_ = arena.take<char>(most * history_bytes);
}

int Tools::find(const char* id) const {
  for (int tool = 0; tool < count; ++tool) {
    if (std::strcmp(tools_[tool].id, id) == 0) return tool;
  }
  return -1;
}

int Tools::declare(const char* id, uint32_t cuts) {
  int tool = find(id);
  if (tool < 0) tool = find("");
  if (tool < 0 && count == most) return -1;
  if (tool < 0) tool = count++;
  tools_[tool] = {{}, cuts, 0, 0, 0};
  std::strcpy(tools_[tool].id, id);
  clear_history(tool);
  return tool;
}

void Tools::forget(const char* id) {
  const int tool = find(id);
  if (tool >= 0) tools_[tool] = {};
}

int Tools::known() const {
  return int(std::count_if(tools_, tools_ + count, [](const Tool& tool) { return tool.id[0]; }));
}

void Tools::clear_history(int tool) {
  std::memset(&history(tool), 0, history_bytes);
  clocks_[tool] = {};
  history(tool).wear = unknown_wear(FLANK_REASON_NO_CUT_YET);
}

void Tools::remember(int tool, const float* latest) {
  if (kept_ == 0) return;
  uint32_t& earlier = history(tool).earlier;
  float* rows = features(tool);
  if (earlier == kept_) std::copy_n(rows + features_, --earlier * features_, rows);
  std::copy_n(latest, features_, rows + earlier++ * features_);
}

bool Tools::is_valid(const History& history) const {
  const flank_wear& wear = history.wear;
  return history.earlier <= kept_ && history.profiles.count <= kProfiles &&
         history.profiles.newest < kProfiles && wear.state >= -1 && wear.state < states_ &&
         uint32_t(wear.advice) <= FLANK_ADVICE_CHANGE &&
         uint32_t(wear.reason) <= FLANK_REASON_NO_TRIGGER;
}

}  // namespace flank
