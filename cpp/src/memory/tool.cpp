#include "memory/tool.h"

namespace flank {
namespace {

size_t profile_quads(const flank_model& model) {
  return model.guard.present ? Profiles::quads_in_one(model.setup) : 0;
}

}  // namespace

size_t History::storage_quads(const flank_model& model) {
  return kProfiles * profile_quads(model) +
         round_up<size_t>(RecentCuts::floats(model.head), kQuad) / kQuad;
}

History::History(const flank_model& model, Quad* storage)
    : tracker(model.calibration),
      earlier{{reinterpret_cast<float*>(storage + kProfiles * profile_quads(model)), model.head}},
      profiles(storage, profile_quads(model)) {
  std::fill_n(storage, storage_quads(model), Quad{});
}

Tool::Tool(const char* id, uint32_t cuts) : cuts_(cuts) { std::strcpy(id_, id); }

void Tool::count(uint64_t cuts) {
  cuts_ = uint32_t(std::min<uint64_t>(cuts_ + cuts, UINT32_MAX));
  has_changed_ = true;
}

void Tool::doubt_count() {
  has_changed_ |= !is_count_uncertain_;
  is_count_uncertain_ = true;
}

void Tool::settle_count(uint64_t cuts, const Limits& limits) {
  count(cuts);
  is_count_uncertain_ = false;
  if (cuts > 0) note_cut(Evidence(FLANK_REASON_NOT_RECORDED), limits);
}

void Tool::note_cut(const Evidence& evidence, const Limits& limits) {
  edit_history().tracker.take_cut(cuts_, evidence, limits);
  hold_to(limits);
}

bool Tool::note_reading(float wear_mm, const Limits& limits, bool is_in_mm) {
  if (!edit_history().tracker.take_reading(cuts_, wear_mm, limits)) return false;
  if (is_in_mm) is_worn_out_ = wear_mm >= limits.limit();
  hold_to(limits);
  return true;
}

void Tool::note_breakage() { is_broken_ = has_changed_ = true; }

void Tool::doubt_wear(flank_reason reason) {
  has_changed_ |= history_.tracker.withdraw_advice(reason);
}

void Tool::relearn() {
  is_broken_ = false;
  edit_history().profiles.relearn();
}

void Tool::hold_to(const Limits& limits) {
  if (history_.tracker.wear(limits).advice == FLANK_ADVICE_CHANGE)
    is_worn_out_ = has_changed_ = true;
}

flank_wear Tool::wear(const Limits& limits) const {
  flank_wear wear = history_.tracker.wear(limits);
  if (is_broken_ || (is_worn_out_ && wear.advice != FLANK_ADVICE_CHANGE)) {
    advise(wear, FLANK_ADVICE_CHANGE, is_broken_ ? FLANK_REASON_BREAKAGE : FLANK_REASON_LIMIT);
  } else if (is_count_uncertain_ && wear.advice != FLANK_ADVICE_UNKNOWN) {
    doubt(wear, FLANK_REASON_COUNT_UNCERTAIN);
  }
  if (wear.advice == FLANK_ADVICE_CHANGE) wear.remaining_cuts = 0;
  return wear;
}

}  // namespace flank
