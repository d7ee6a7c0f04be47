// A Kalman filter over three things: a tool's wear, its rate beyond that expected at its age, and
// the bias of the network on this tool. The network sees wear plus bias; a microscope sees wear.
#pragma once

#include "format/model_reader.h"

namespace flank {

struct FilterSettings {
  void load(ModelReader& file);

  double life;                 // a usual one, in cuts: the time over which rate and bias fade
  double expected_variance;    // of wear about that expected from age alone
  const float* bias_variance;  // followed from new, and joined in mid-life
  double noise_variance, reading_variance;
  double log_shift;  // errors grow as wear plus this; 0 if they do not grow
};

class Filter {
 public:
  Filter() = default;
  explicit Filter(const FilterSettings& settings);

  // Ages the tool by `cuts` cuts, and weighs the last one's `output`. Either value may be NaN.
  void take_cuts(double cuts, double expected, double output, bool is_joined);
  void take_reading(double wear_mm);

  // Wear does not heal, so this falls below the most that evidence showed by no more than the
  // network's noise.
  double wear() const;
  double deviation() const;  // as of the last evidence
  double rate() const;
  double unseen_wear() const { return unseen_; }  // taken to have come since then
  bool has_begun() const { return has_begun_; }

  template <typename File>
  void fields(File& file) {
    file.reals("filter.mean", x_, 3);
    file.reals("filter.covariance", reinterpret_cast<double*>(P_), 9);
    file.reals("filter.expected", &expected_, 1);
    file.reals("filter.expected_rate", &expected_rate_, 1);
    file.reals("filter.peak", &peak_, 1);
    file.reals("filter.unseen", &unseen_, 1);
    file.reals("filter.variance", &variance_, 1);
    file.whole("filter.has_begun", has_begun_);
    file.require(is_possible());
  }

 private:
  enum { kWear, kRate, kBias };

  bool is_possible() const;
  void weigh(double value, double of_bias, double noise);

  const FilterSettings* settings_;
  double x_[3] = {}, P_[3][3] = {};
  double expected_ = 0, expected_rate_ = 0, peak_ = 0, unseen_ = 0, variance_;
  bool has_begun_ = false;  // the network has been heard
};

}  // namespace flank
