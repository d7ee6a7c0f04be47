#include "memory/tool.h"

namespace flank {

Tool::Tool(const Name& id, ToolType& type, uint32_t cuts, uint32_t edge)
    : id_(id),
      model_name_(type.name),
      type_(&type),
      cuts_(cuts),
      edge_(edge),
      was_seen_new_(cuts == 0),
      history_{Tracker(type.model->calibration)} {}

void Tool::attach(const Magazine& magazine) {
  type_ = magazine.find(model_name_.text);
  has_its_model_ = type_ != nullptr;
  if (!type_) type_ = &magazine[Magazine::kNone];
  const History fresh{Tracker(type_->model->calibration)};
  history_ = fresh;
  if (has_its_model_ && !shelved_.take_down(*type_->model, history_)) history_ = fresh;
  has_changed_ = true;
}

void Tool::count(uint64_t cuts) {
  cuts_ = uint32_t(std::min<uint64_t>(cuts_ + cuts, UINT32_MAX));
  has_changed_ = true;
}

void Tool::doubt_count() {
  has_changed_ |= !is_count_uncertain_;
  is_count_uncertain_ = true;
}

void Tool::settle_count(uint64_t cuts) {
  was_seen_new_ &= cuts_ > 0 || cuts <= 1;  // one cut wears too little to matter
  count(cuts);
  is_count_uncertain_ = false;
  if (cuts > 0) note_cut(Evidence(FLANK_REASON_NOT_RECORDED));
}

void Tool::note_cut(const Evidence& evidence) {
  has_changed_ = true;
  if (history_.tracker.is_blank() && !std::isnan(reading_))
    history_.tracker.take_reading(read_at_, reading_, type_->limits);
  hold_to_limit();
  history_.tracker.take_cut(cuts_, evidence, type_->limits);
  hold_to_limit();
}

bool Tool::note_reading(float wear_mm) {
  has_changed_ = true;
  if (!history_.tracker.take_reading(cuts_, wear_mm, type_->limits)) return false;
  reading_ = wear_mm;
  read_at_ = cuts_;
  if (type_->model->calibration.is_in_mm) is_worn_out_ = wear_mm >= type_->limits.limit();
  hold_to_limit();
  return true;
}

void Tool::note_breakage() { is_broken_ = has_changed_ = true; }

void Tool::doubt_wear(flank_reason reason) {
  hold_to_limit();
  has_changed_ |= history_.tracker.withdraw_advice(reason);
}

void Tool::relearn() {
  is_broken_ = false;
  has_changed_ = true;
  ++relearns_;
}

void Tool::hold_to_limit() {
  if (!is_worn_out_ && is_past_limit()) is_worn_out_ = has_changed_ = true;
}

flank_wear Tool::judged() const {
  if (!has_its_model_) return unknown_wear(FLANK_REASON_NO_MODEL);
  flank_wear wear = history_.tracker.wear(type_->limits);
  if (wear.reason == FLANK_REASON_NO_NETWORK) load_.advise_by(type_->load_limit, wear);
  return wear;
}

flank_wear Tool::wear() const {
  flank_wear wear = judged();
  if (is_broken_ || (is_worn_out_ && wear.advice != FLANK_ADVICE_CHANGE)) {
    advise(wear, FLANK_ADVICE_CHANGE, is_broken_ ? FLANK_REASON_BREAKAGE : FLANK_REASON_LIMIT);
  } else if (is_count_uncertain_ && wear.advice != FLANK_ADVICE_UNKNOWN) {
    doubt(wear, FLANK_REASON_COUNT_UNCERTAIN);
  }
  if (wear.advice == FLANK_ADVICE_CHANGE) wear.remaining_cuts = 0;
  return wear;
}

}  // namespace flank
