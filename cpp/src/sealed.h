// The wrapping that model files and saved states share: magic, version, size, body, CRC-32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "flank.h"

namespace flank {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

struct Seal {
  char magic[8];
  uint32_t version;
  uint32_t size;  // of everything, checksum included
};

constexpr size_t kChecksumBytes = sizeof(uint32_t);

// As zlib computes it.
uint32_t crc32(const uint8_t* bytes, size_t size);

// Fills in the first and last bytes around a body that is already in place.
void seal(uint8_t* bytes, size_t size, const char* magic, uint32_t version);

// On failure, points `why` at a static phrase.
flank_result check_seal(const uint8_t* bytes, size_t size, const char* magic, uint32_t version,
                        const char*& why);

}  // namespace flank
