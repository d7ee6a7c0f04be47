#include "storage/state_version_1.h"

#include <cmath>

#include "memory/key.h"

namespace flank {
namespace {

// The file holds a Header, each Counts, the Surroundings, then each History with its arrays.
struct Header {
  uint32_t model, tools, alarms, cut_length;
  uint64_t frame;
  char tool[64];
};

struct Counts {
  char id[64];
  uint32_t cuts, count_uncertain, must_change;
};

struct Surroundings {
  float context[16], drift[16];
  double sums[16];
  float means[24 * 16];
  uint32_t frames, blocks, block_frames, settling;
};

struct History {
  flank_wear wear;
  uint32_t recent_cuts;
  uint16_t profiles, newest;
  uint32_t settings[3];
};

static_assert(sizeof(Header) == 88 && sizeof(Counts) == 76 && sizeof(History) == 80 &&
                  sizeof(Surroundings) == 1808,
              "as they were stored");

template <typename T>
T read(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

size_t profile_floats(const flank_model& model) {
  return model.starts.is_migrated() ? 3 * 81 * model.setup.quads() * 4 : 0;
}

size_t history_size(const flank_model& model) {
  return sizeof(History) + sizeof(float) * (profile_floats(model) +
                                            round_up<size_t>(RecentCuts::floats(model.head), 4));
}

size_t surroundings_at(size_t tools) { return sizeof(Header) + tools * sizeof(Counts); }

}  // namespace

size_t StateVersion1::most_size(const flank_model& model) {
  constexpr size_t kFields = 64, kOverhead = sizeof(Section) + 24;
  return kFields * kOverhead + sizeof(Header) + sizeof(Surroundings) + history_size(model);
}

bool StateVersion1::is_whole() const {
  const size_t least = sizeof(Header) + sizeof(Surroundings);
  if (body_.size < least) return false;
  const auto header = read<Header>(body_.data);
  const uint64_t counts = least + uint64_t(header.tools) * sizeof(Counts);
  return header.model == model_.checksum
             ? body_.size == counts + uint64_t(header.tools) * history_size(model_)
             : body_.size >= counts;
}

size_t StateVersion1::parts() const { return 1 + read<Header>(body_.data).tools; }

Bytes StateVersion1::migrate(size_t part, uint8_t* buffer) const {
  StateWriter file(buffer);
  if (part == 0) {
    file.group("spindle", [&](auto& fields) { write_spindle(fields); });
    file.group("type", [&](auto& fields) { write_type(fields); });
  } else {
    file.group("tool", [&](auto& fields) { write_tool(fields, part - 1); });
    if (history_at(part - 1))
      file.group("usage", [&](auto& fields) { write_usage(fields, part - 1); });
  }
  return {buffer, file.size()};
}

void StateVersion1::write_spindle(StateWriter& file) const {
  const auto header = read<Header>(body_.data);
  const auto old = read<Surroundings>(body_.data + surroundings_at(header.tools));
  file.text("tool", header.tool);
  file.whole("alarms", header.alarms);
  file.whole("cut_length", header.cut_length);
  file.whole("in_window", 0);  // the tool's advice was withdrawn as it was saved
  file.whole("frame", header.frame);
  file.whole("model", header.model);
  file.group("surroundings", [&](auto& group) {
    group.reals("drift.levels", old.drift, 16);
    group.reals("drift.sums", old.sums, 16);
    group.reals("drift.means", old.means, 24 * 16);
    group.whole("drift.frames", old.frames);
    group.whole("drift.blocks", old.blocks);
    group.whole("drift.block_frames", old.block_frames);
    group.whole("drift.settling", old.settling);
  });
}

void StateVersion1::write_type(StateWriter& file) const {
  const auto header = read<Header>(body_.data);
  const auto old = read<Surroundings>(body_.data + surroundings_at(header.tools));
  Name().fields(file, "name");
  file.whole("model", header.model);
  file.group("surroundings", [&](auto& group) { group.reals("context", old.context, 16); });
}

// Null under another model.
const uint8_t* StateVersion1::history_at(size_t index) const {
  const auto header = read<Header>(body_.data);
  if (header.model != model_.checksum) return nullptr;
  return body_.data + surroundings_at(header.tools) + sizeof(Surroundings) +
         index * history_size(model_);
}

void StateVersion1::write_tool(StateWriter& file, size_t index) const {
  const auto header = read<Header>(body_.data);
  const auto counts = read<Counts>(body_.data + sizeof header + index * sizeof(Counts));
  const bool is_current = std::memcmp(counts.id, header.tool, sizeof counts.id) == 0;
  file.text("id", counts.id);
  file.whole("cuts", counts.cuts);
  file.whole("count_uncertain", counts.count_uncertain != 0);
  file.whole("worn_out", counts.must_change != 0);
  file.whole("broken", is_current && header.alarms & FLANK_ALARM_BREAKAGE);
  file.whole("model", header.model);
  if (!history_at(index)) return;

  const auto old = read<History>(history_at(index));
  file.group("history", [&](auto& group) {
    // Advice is worked out anew, unless the cut itself was in doubt.
    const bool is_doubted =
        old.wear.advice == FLANK_ADVICE_UNKNOWN && old.wear.reason != FLANK_REASON_NO_LIMIT;
    group.whole("problem", is_doubted ? old.wear.reason : 0);
    group.whole("has_estimate", !std::isnan(old.wear.estimate) || old.wear.state >= 0);
    group.whole("last.cut", counts.cuts);
    group.reals("last.output", &old.wear.estimate, 1);
    group.whole("last.wear_state", old.wear.state);
    group.reals("last.probabilities", old.wear.probabilities, 8);
  });
}

// The newest of the tool's three profiles becomes its usual cut.
void StateVersion1::write_usage(StateWriter& file, size_t index) const {
  const auto counts = read<Counts>(body_.data + sizeof(Header) + index * sizeof(Counts));
  const auto old = read<History>(history_at(index));
  const uint8_t* profiles = history_at(index) + sizeof old;
  OperationKey{{}, counts.id, {}, 0}.fields(file, "usage");
  file.whole("edge", 1);
  file.whole("model", model_.checksum);
  file.group("history", [&](auto& group) {
    group.whole("recent.count", old.recent_cuts);
    group.copy("recent.features", FLANK_FLOAT32, profiles + sizeof(float) * profile_floats(model_),
               RecentCuts::floats(model_.head));
  });
  if (old.profiles == 0 || old.newest >= 3 || profile_floats(model_) == 0) return;

  const int quads = model_.setup.quads();
  const uint8_t* newest = profiles + old.newest * sizeof(float) * profile_floats(model_) / 3;
  Quad storage[Profile::kRows * kMaxQuads];
  Profile usual(storage, quads);
  for (int i = 0; i < kGuardBins * quads; ++i) {
    usual.edit(i / quads)[i % quads] =
        read<Quad>(newest + i * sizeof(Quad)) - model_.setup.no_load(i % quads);
  }
  file.whole("cuts", old.profiles);
  usual.fields(file, "usual");
}

}  // namespace flank
