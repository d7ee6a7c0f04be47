#include "sealed.h"

#include <cstring>

namespace flank {
namespace {

// after[k][b] is the remainder of byte b followed by k zero bytes, so eight bytes take one step.
struct Remainders {
  uint32_t after[8][256] = {};

  constexpr Remainders() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (int bit = 0; bit < 64; ++bit) {
        remainder = (remainder >> 1) ^ (remainder & 1 ? 0xEDB88320 : 0);
        if (bit % 8 == 7) after[bit / 8][byte] = remainder;
      }
    }
  }
};

constexpr Remainders kRemainders;

}  // namespace

uint32_t crc32(const uint8_t* bytes, size_t size) {
  uint32_t crc = ~0u;
  for (; size >= 8; bytes += 8, size -= 8) {
    uint64_t word;
    std::memcpy(&word, bytes, 8);
    word ^= crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= kRemainders.after[7 - k][(word >> 8 * k) & 0xFF];
  }
  for (; size > 0; ++bytes, --size) crc = (crc >> 8) ^ kRemainders.after[0][(crc ^ *bytes) & 0xFF];
  return ~crc;
}

void seal(uint8_t* bytes, size_t size, const char* magic, uint32_t version) {
  Seal head{{}, version, uint32_t(size)};
  std::memcpy(head.magic, magic, sizeof head.magic);
  std::memcpy(bytes, &head, sizeof head);
  const uint32_t checksum = crc32(bytes, size - kChecksumBytes);
  std::memcpy(bytes + size - kChecksumBytes, &checksum, kChecksumBytes);
}

flank_result check_seal(const uint8_t* bytes, size_t size, const char* magic, uint32_t version,
                        const char*& why) {
  Seal head;
  why = "it does not start as one does";
  if (size < sizeof head + kChecksumBytes) return FLANK_DAMAGED;
  std::memcpy(&head, bytes, sizeof head);
  if (std::memcmp(head.magic, magic, sizeof head.magic) != 0) return FLANK_DAMAGED;
  why = size < head.size ? "it is cut short" : "it is longer than it says";
  if (size != head.size) return FLANK_DAMAGED;
  uint32_t checksum;
  std::memcpy(&checksum, bytes + size - kChecksumBytes, kChecksumBytes);
  why = "its checksum does not match";
  if (checksum != crc32(bytes, size - kChecksumBytes)) return FLANK_DAMAGED;
  why = "its format version is not known";
  if (head.version == version) return FLANK_OK;
  return head.version > version ? FLANK_NEWER_FORMAT : FLANK_DAMAGED;
}

}  // namespace flank
