// Tool memory as bytes: a header, each tool's counts, then what belongs to the model.
#include "sealed.h"
#include "stream.h"

namespace flank {
namespace {

constexpr char kMagic[] = "FLANKSTA";
constexpr uint32_t kVersion = 1;

struct Header {
  uint32_t model_checksum, tools, latched, cut_length;  // a length of 0: between cuts
  uint64_t frame;
  char tool_id[kNameBytes];
};

struct Surroundings {
  float context[FLANK_MAX_CONTEXT];
  IdleLevel idle;
};

// These are stored as they are, so changing one makes a new format version.
static_assert(sizeof(Header) == 88 && sizeof(Tool) == 76 && sizeof(History) == 80 &&
                  sizeof(Surroundings) == 1808,
              "the state format has changed");

template <typename T>
T read(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

uint8_t* write(uint8_t* to, const void* from, size_t size) {
  return static_cast<uint8_t*>(std::memcpy(to, from, size)) + size;
}

}  // namespace

size_t Stream::state_size(int tools) const {
  return sizeof(Seal) + sizeof(Header) + sizeof(Surroundings) +
         tools * (sizeof(Tool) + tools_.history_bytes) + kChecksumBytes;
}

flank_result Stream::save(uint8_t* buffer, size_t room, size_t& size) const {
  const int known = tools_.known();
  size = state_size(known);
  if (room < size) return FLANK_NO_MEMORY;
  const bool under_way = is_cutting() && segmenter_.is_confirmed;
  Header header{model_->checksum,
                uint32_t(known),
                uint32_t(latched_),
                under_way ? segmenter_.length : 0,
                frame_,
                {}};
  std::memcpy(header.tool_id, tool_id_, sizeof tool_id_);

  uint8_t* next = write(buffer + sizeof(Seal), &header, sizeof header);
  for (int tool = 0; tool < tools_.count; ++tool) {
    if (tools_[tool].id[0]) next = write(next, &tools_[tool], sizeof(Tool));
  }
  next = write(next, context_, sizeof context_);
  next = write(next, &idle_, sizeof idle_);
  for (int tool = 0; tool < tools_.count; ++tool) {
    if (!tools_[tool].id[0]) continue;
    uint8_t* history = next;
    next = write(next, &tools_.history(tool), tools_.history_bytes);
    if (tool != tool_ || !under_way || !in_window()) continue;
    // The advice held is from before this cut, whose own estimate will never come.
    const flank_wear unknown = unknown_wear(FLANK_REASON_INTERRUPTED);
    write(history + offsetof(History, wear), &unknown, sizeof unknown);
  }
  seal(buffer, size, kMagic, kVersion);
  return FLANK_OK;
}

flank_result Stream::restore(const uint8_t* bytes, size_t size) {
  const char* why;
  const flank_result sealed = check_seal(bytes, size, kMagic, kVersion, why);
  if (sealed != FLANK_OK) return sealed;
  if (size < state_size(0)) return FLANK_DAMAGED;
  const auto header = read<Header>(bytes + sizeof(Seal));
  if (header.tools > (size - state_size(0)) / sizeof(Tool)) return FLANK_DAMAGED;
  if (header.tools > uint32_t(tools_.most)) return FLANK_TOO_LARGE;
  const int count = int(header.tools);
  const uint8_t* counts = bytes + sizeof(Seal) + sizeof header;
  const auto surroundings = read<Surroundings>(counts + count * sizeof(Tool));
  const uint8_t* histories = counts + count * sizeof(Tool) + sizeof surroundings;
  const bool same_model = header.model_checksum == model_->checksum;

  // All is checked before anything is changed.
  bool valid = header.tool_id[kNameBytes - 1] == 0 && header.latched < FLANK_ALARM_SENSOR_FAULT &&
               header.cut_length <= FLANK_MAX_CUT_SAMPLES &&
               (header.cut_length == 0 || header.cut_length >= FLANK_MIN_CUT_SAMPLES) &&
               (!same_model || (size == state_size(count) && surroundings.idle.is_valid()));
  for (int i = 0; i < count && valid; ++i) {
    const auto tool = read<Tool>(counts + i * sizeof(Tool));
    valid = tool.id[0] != 0 && tool.id[kNameBytes - 1] == 0 &&
            (!same_model || tools_.is_valid(read<History>(histories + i * tools_.history_bytes)));
  }
  if (!valid) return FLANK_DAMAGED;

  tools_.count = count;
  std::memcpy(&tools_[0], counts, count * sizeof(Tool));
  start_model();
  if (same_model) {
    std::memcpy(&tools_.history(0), histories, count * tools_.history_bytes);
    std::copy_n(surroundings.context, FLANK_MAX_CONTEXT, context_);
    idle_ = surroundings.idle;
  }
  std::memcpy(tool_id_, header.tool_id, sizeof tool_id_);
  tool_ = tool_id_[0] ? tools_.find(tool_id_) : -1;
  no_tool_ = FLANK_REASON_NO_TOOL;
  latched_ = int(header.latched);
  frame_ = header.frame;
  fault_until_ = blind_until_ = 0;
  after_break_ = frame_ == 0 && idle_.drift[std::max(setup().trigger, 0)] != 0;
  if (header.cut_length > 0 && setup().has_trigger()) {
    begin_cut();
    segmenter_.resume_in_tail(header.cut_length);
    cut_.spoiled = cut_.left_over = true;
  }
  return FLANK_OK;
}

}  // namespace flank
