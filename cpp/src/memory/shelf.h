// A history can be read only under its model. While that is absent, it is kept as it was saved.
#pragma once

#include <utility>

#include "format/state_fields.h"
#include "model/model.h"

namespace flank {

class Shelf {
 public:
  static constexpr size_t kMostInOne = 16384;

  void place(Arena& arena, size_t room) { memory_ = {arena.take<uint8_t>(room), room}; }
  size_t room() const { return memory_.room; }
  void clear() { used_ = 0; }

  // A copy, or nothing if there is no room.
  Bytes keep(Bytes bytes) {
    if (bytes.size == 0 || bytes.size > std::min(kMostInOne, memory_.room - used_)) return {};
    std::memcpy(memory_.data + used_, bytes.data, bytes.size);
    used_ += bytes.size;
    return {memory_.data + used_ - bytes.size, bytes.size};
  }

 private:
  Buffer memory_;
  size_t used_ = 0;
};

struct Shelved {
  // `model` is null while absent. What another model left is passed over.
  template <typename File, typename History>
  void fields(File& file, const flank_model* model, History& history) {
    if (model) checksum = model->checksum;
    file.whole("model", checksum);
    if (!model) return file.unread_group("history", bytes);
    if (checksum == model->checksum)
      file.group("history", [&](auto& group) { history.fields(group); });
  }

  // The model has come. False if the history is left unfit for use.
  template <typename History>
  bool take_down(const flank_model& model, History& history) {
    const Bytes kept = std::exchange(bytes, {});
    return checksum != model.checksum ||
           StateReader::read(kept, [&](auto& group) { history.fields(group); }) == FLANK_OK;
  }

  uint32_t checksum = 0;
  Bytes bytes{};
};

}  // namespace flank
