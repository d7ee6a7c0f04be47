#include "memory/tools.h"

namespace flank {

void Tools::place(Arena& arena, size_t most) {
  most_ = most;
  places_ = arena.take<Place>(most + 1);
  changed_ = arena.take<Place*>(most);
}

void Tools::attach(const flank_model& model, Quad* storage) {
  model_ = &model;
  storage_ = storage;
  std::for_each(places_, places_ + used_, [&](Place& place) { start_history(place); });
}

void Tools::start_history(Place& place) const {
  place.tool.edit_history() = {*model_,
                               storage_ + (&place - places_) * History::storage_quads(*model_)};
}

Tools::Place* Tools::find(const char* id) const {
  for (Place* place = places_; place < places_ + used_; ++place) {
    if (std::strcmp(place->tool.id(), id) == 0) return place;
  }
  return nullptr;
}

void Tools::mount(const char* id, Place* place, flank_reason why_not) {
  if (current_ && current_ != place) list_if_changed(*current_);
  current_ = place;
  why_no_current_ = why_not;
  std::memcpy(current_id_, id, sizeof current_id_);
}

void Tools::declare(const char* id, uint32_t cuts) {
  Place* place = find(id);
  if (!place && known_ < most_) {
    place = known_++ < used_ ? find("") : &(places_[used_++] = {});
  }
  if (place) {
    place->tool = {id, cuts};
    start_history(*place);
  }
  mount(id, place, FLANK_REASON_TOO_MANY_TOOLS);
}

void Tools::select(const char* id) { mount(id, id[0] ? find(id) : nullptr, FLANK_REASON_NO_TOOL); }

void Tools::forget(const char* id) {
  if (is_current(id)) mount(id, nullptr, FLANK_REASON_NO_TOOL);
  if (Place* place = find(id)) {
    place->tool = {};
    start_history(*place);
    list_if_changed(*place);
    --known_;
  }
}

const Tool* Tools::at(size_t index) const {
  if (index >= known_) return nullptr;
  if (known_ == used_) return &places_[index].tool;
  const Place* place = places_;
  while (!place->tool.id()[0] || index-- > 0) ++place;
  return &place->tool;
}

Tool& Tools::spare() const {
  start_history(places_[most_] = {});
  return places_[most_].tool;
}

void Tools::clear() {
  used_ = known_ = listed_ = 0;
  current_ = nullptr;
}

void Tools::list_if_changed(Place& place) {
  if (!place.tool.has_changed() || place.is_listed) return;
  place.is_listed = true;
  changed_[listed_++] = &place;
}

Tools::Place& Tools::next_changed() {
  if (current_ && current_->tool.has_changed()) return *current_;
  changed_[--listed_]->is_listed = false;
  return *changed_[listed_];
}

void Tools::note_saved(Place& place) {
  place.tool.note_saved();
  std::memcpy(place.saved_id, place.tool.id(), sizeof place.saved_id);
}

}  // namespace flank
