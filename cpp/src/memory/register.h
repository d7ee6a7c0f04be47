// A fixed number of entries, found by their keys' hashes. It knows which are still to be saved.
#pragma once

#include <algorithm>

#include "base/arena.h"

namespace flank {

template <typename Key, typename Entry>
class Register {
 public:
  void place(Arena& arena, size_t most) {
    most_ = most;
    entries_ = arena.take<Entry>(most + 1);
    places_ = arena.take<Place>(most);
    buckets_ = arena.take<Place*>(most);
    changed_ = arena.take<Place*>(most);
  }

  size_t most() const { return most_; }
  size_t count() const { return count_; }

  Entry* find(const Key& key) const {
    const uint32_t hash = key.hash();
    Place* place = buckets_[hash % most_];
    while (place && !(place->hash == hash && place->key == key)) place = place->next;
    return place ? &entry_in(*place) : nullptr;
  }

  // For a key that it does not hold. The caller sets the entry up. Null if there is no room.
  Entry* add(const Key& key) {
    if (count_ == most_) return nullptr;
    Place& place = free_ ? *free_ : (places_[used_++] = {});
    free_ = place.next;
    ++count_;
    place.key = key;
    place.hash = key.hash();
    place.is_taken = true;
    place.next = buckets_[place.hash % most_];
    buckets_[place.hash % most_] = &place;
    return &entry_in(place);
  }

  void remove(const Entry& entry) {
    Place& place = places_[index_of(entry)];
    Place** link = &buckets_[place.hash % most_];
    while (*link != &place) link = &(*link)->next;
    *link = place.next;
    place.next = free_;
    free_ = &place;
    place.is_taken = false;
    --count_;
    note_change(entry);
  }

  void clear() {
    std::fill_n(buckets_, most_, nullptr);
    used_ = count_ = listed_ = 0;
    free_ = nullptr;
  }

  // No part of the table: for trying a saved entry out, or for one that found no room.
  Entry& spare() const { return entries_[most_]; }
  size_t index_of(const Entry& entry) const { return size_t(&entry - entries_); }

  template <typename Visit>
  void each(Visit visit) const {
    for (Place* place = places_; place < places_ + used_; ++place) {
      if (place->is_taken) visit(place->key, entry_in(*place));
    }
  }

  Entry* at(size_t index) const {
    if (index >= count_) return nullptr;
    if (count_ == used_) return entries_ + index;
    const Place* place = places_;
    while (!place->is_taken || index-- > 0) ++place;
    return &entry_in(*place);
  }

  void note_change(const Entry& entry) {
    Place* place = places_ + index_of(entry);
    if (&entry == &spare() || place->is_listed) return;
    place->is_listed = true;
    changed_[listed_++] = place;
  }
  void note_saved(const Entry& entry) {
    Place& place = places_[index_of(entry)];
    place.saved_key = place.key;
    place.was_saved = place.is_taken;
  }

  // Tells of one place, the latest to change: of the key that is gone, and of the entry it holds.
  bool has_change() const { return listed_ > 0; }
  template <typename Forget, typename Write>
  void take_change(Forget forget, Write write) {
    Place& place = *changed_[--listed_];
    place.is_listed = false;
    if (place.was_saved && !is_saved_where_it_is(place.saved_key)) forget(place.saved_key);
    if (place.is_taken) write(place.key, entry_in(place));
    note_saved(entry_in(place));
  }

 private:
  struct Place {
    Place* next;  // in its bucket, or among the free
    uint32_t hash;
    bool is_taken, is_listed, was_saved;
    Key key, saved_key;
  };

  // If not, no place would answer for the saved entry, should the key go before it is saved again.
  bool is_saved_where_it_is(const Key& key) const {
    const Entry* entry = find(key);
    const Place* place = entry ? places_ + index_of(*entry) : nullptr;
    return place && place->was_saved && place->saved_key == key;
  }

  Entry& entry_in(const Place& place) const { return entries_[&place - places_]; }

  Entry* entries_;
  Place *places_, **buckets_, **changed_, *free_ = nullptr;
  size_t most_, used_ = 0, count_ = 0, listed_ = 0;
};

}  // namespace flank
