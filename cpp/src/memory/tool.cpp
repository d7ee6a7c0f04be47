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
    : wear(unknown_wear(FLANK_REASON_NO_CUT_YET)),
      recent(reinterpret_cast<float*>(storage + kProfiles * profile_quads(model)), model.head),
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

void Tool::settle_count(uint64_t cuts) {
  count(cuts);
  is_count_uncertain_ = false;
  if (cuts > 0) note_wear(unknown_wear(FLANK_REASON_NOT_RECORDED));
}

void Tool::note_wear(const flank_wear& wear) {
  is_worn_out_ |= wear.advice == FLANK_ADVICE_CHANGE;
  edit_history().wear = wear;
  history_.judged_cut = cuts_;
}

void Tool::note_breakage() { is_broken_ = has_changed_ = true; }

void Tool::doubt_wear(flank_reason reason) {
  const int32_t before = history_.wear.reason;
  doubt(history_.wear, reason);
  has_changed_ |= history_.wear.reason != before;
}

void Tool::relearn() {
  is_broken_ = false;
  edit_history().profiles.relearn();
}

void Tool::hold_to(const Advisor& advisor) {
  if (advisor.reconsider(history_.judged_cut, history_.wear).advice == FLANK_ADVICE_CHANGE)
    is_worn_out_ = has_changed_ = true;
}

flank_wear Tool::overrule(flank_wear wear) const {
  if (is_worn_out_ || is_broken_) {
    wear.advice = FLANK_ADVICE_CHANGE;
    wear.reason = is_broken_ ? FLANK_REASON_BREAKAGE : FLANK_REASON_LIMIT;
    wear.remaining_cuts = 0;
  } else if (is_count_uncertain_ && wear.advice != FLANK_ADVICE_UNKNOWN) {
    doubt(wear, FLANK_REASON_COUNT_UNCERTAIN);
  }
  return wear;
}

flank_wear Tool::wear_now(const Advisor& advisor) const {
  return overrule(advisor.reconsider(history_.judged_cut, history_.wear));
}

}  // namespace flank
