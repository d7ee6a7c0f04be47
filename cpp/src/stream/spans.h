// Stretches of the stream, in frames, that scale with the `length` of a cut.
#pragma once

#include <algorithm>
#include <cstdint>

namespace flank::span {

// Before any cut of an operation has been seen.
inline uint32_t first_guess(double rate_hz) { return uint32_t(std::clamp(rate_hz, 150., 1e9)); }

// The same for following drift, where too short a guess would take a slow entry for it.
inline uint32_t long_guess(double rate_hz) { return first_guess(30 * rate_hz); }

// Load that is shorter than this is a blip, not a cut.
inline uint32_t blip(uint32_t length) { return std::min(std::max(6u, length / 250), length / 4); }

// Without load for this long, a blip or a tail is over.
inline uint32_t rest(uint32_t length) { return std::max(3u, length / 50); }

// After a cut, its load may still be dying away.
inline uint32_t settling(uint32_t length) { return std::max(24u, length / 50); }

// Idle frames are averaged in blocks.
constexpr uint32_t kIdleBlocksInACut = 32;
inline uint32_t idle_block(uint32_t length) { return std::max(8u, length / kIdleBlocksInACut); }

// Long enough for one cut's load to end and the next one's to begin.
inline uint32_t changeover(uint32_t length) { return std::max(1u, length / 4); }

// A sensor fault shows for this long after its last bad frame.
inline uint32_t fault(uint32_t length) { return std::max(2u, length / 4); }

// Long enough to have been a cut.
inline uint32_t most_of_a_cut(uint32_t length) { return std::max(1u, length / 2); }

// A cut that lasted this long was not cut short.
inline uint32_t nearly_all(uint32_t length) { return length - length / 4; }

// A trigger channel that tells nothing for this long is taken to have hidden a cut.
inline uint32_t blindness(uint32_t length) { return std::max(20u, length); }

// Blind for this long, nobody knows how many cuts were made.
inline uint64_t several_cuts(uint32_t length) { return 3ull * length; }

// Load that lasts for longer is no cut, but a new idle level.
inline uint64_t longer_than_any_cut(uint32_t length) { return 4ull * length; }

}  // namespace flank::span
