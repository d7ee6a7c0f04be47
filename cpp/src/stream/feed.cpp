#include "stream/feed.h"

#include <cmath>

namespace flank {
namespace {

constexpr float kJitter = 0.02f;  // a measured feed is never quite steady, nor quite still
constexpr float kSlowest = 0.2f;  // below this a tool may only rub
constexpr double kLagsToSettle = 3;

// Load follows feed to a power between these.
constexpr float kLeastPower = 0.6f, kUsualPower = 0.8f, kMostPower = 1;

}  // namespace

void Feed::set(float share, double rate_hz, uint32_t length) {
  share = share < kJitter ? 0 : std::abs(share - 1) <= kJitter ? 1 : share;
  if (share == given_) return;
  given_ = share;
  is_disbelieved_ = false;
  follow(share, std::max<uint64_t>({1, length / 10, uint64_t(kLagsToSettle * lag_s_ * rate_hz)}));
}

void Feed::disbelieve(bool does) {
  if (does == is_disbelieved_) return;
  is_disbelieved_ = does;
  follow(does ? 1 : given_, 0);
  settle();
}

void Feed::follow(float share, uint64_t settling) {
  step_ = uint32_t(share * kWholeFrame + 0.5f);
  if (std::abs(share - share_) <= 2 * kJitter * share_ && share != 1) return;
  (share > share_ ? span_.has_risen : span_.has_fallen) = true;
  share_ = share;
  least_ = std::min(least_, share);
  most_ = std::max(most_, share);
  settling_ = settling;
  find_span();
}

void Feed::settle() {
  span_.has_risen = span_.has_fallen = false;
  least_ = share_;
  if (share_ >= kSlowest) most_ = share_;  // so in a hold an overload is what it was before
  find_span();
}

void Feed::find_span() {
  const float now = std::max(share_, kJitter), least = std::max(least_, kJitter);
  span_.least_gain = std::pow(least, least < 1 ? kMostPower : kLeastPower);
  span_.usual_gain = std::pow(most_, kUsualPower);
  span_.most_gain = std::pow(most_, most_ < 1 ? kLeastPower : kMostPower);
  span_.step_gain = span_.most_gain * std::max(1.f, most_);  // a slope is also crossed sooner
  span_.may_unload = least_ < kSlowest;
  span_.crawls = span_.may_unload && share_ > 0 && is_settled();
  span_.crawl_gain = std::pow(now, kLeastPower);
  to_programmed_ = std::pow(now, -kUsualPower);
  stray_ = std::abs(std::log(now));
  ++changes_;
}

}  // namespace flank
