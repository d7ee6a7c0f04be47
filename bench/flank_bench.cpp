// Times the runtime on this machine: with made-up weights at the sizes of the two papers, or with a
// model of your own, without context, and one hole as raw float32 frames.
//
//   flank_bench [RUNS [MODEL SAMPLES]]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "flank.h"
#include "probe.h"
#include "sample.h"

namespace {

void report(Probe* probe, Work work, const char* name, size_t runs) {
  std::printf("  %-28s", name);
  for (bool cold : {false, true}) {
    std::vector<double> times(cold ? runs / 100 + 1 : runs);
    probe_time(probe, work, cold, times.data(), times.size());
    std::sort(times.begin(), times.end());
    for (double share : {0.5, 0.999, 1.0}) {
      std::printf("%9.2f", times[std::min(size_t(share * times.size()), times.size() - 1)] / 1000);
    }
  }
  std::printf("\n");
}

template <typename Bytes, typename Samples>
bool report_all(const Bytes& model, const Samples& hole, size_t runs) {
  const auto* samples = reinterpret_cast<const float*>(hole.data());
  Probe* probe =
      probe_open(model.data(), model.size(), samples, hole.size() * sizeof hole[0] / sizeof(float));
  if (!probe) {
    std::fprintf(stderr, "the model cannot be loaded, or gives no estimate for these samples\n");
    return false;
  }
  report(probe, kLastBlock, "last 10 samples to estimate", runs);
  report(probe, kWholeHole, "whole hole, through the ring", runs);
  if (probe_has_gru(probe)) report(probe, kGru, "GRU window alone", runs);
  probe_close(probe);
  return true;
}

std::vector<char> contents(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

int main(int argc, char** argv) {
  const long runs = argc > 1 ? std::atol(argv[1]) : 5000;
  if (argc == 3 || argc > 4 || runs < 1 || runs > 10000000) {
    std::fprintf(stderr, "usage: flank_bench [RUNS [MODEL SAMPLES]]\n");
    return 2;
  }
  std::printf("flank %s, %s kernels, microseconds\n%30s%27s%27s\n%30s", flank_version(),
              flank_kernels_name(0), "", "warm caches", "cold caches", "");
  for (int i = 0; i < 2; ++i) std::printf("%9s%9s%9s", "median", "99.9%", "worst");
  std::printf("\n");
  if (argc == 4) return !report_all(contents(argv[2]), contents(argv[3]), runs);
  for (const Sample& sample :
       {Sample{"raw", 4, 5000}, Sample{"raw", 4, 20202}, Sample{"envelope", 4, 5000, {42, 21}, 4},
        Sample{"spectrum", 1, 1024}}) {
    std::printf("%s, %d x %d samples\n", sample.front_end.c_str(), sample.channels, sample.length);
    if (!report_all(sample.model(), sample.hole(), runs)) return 1;
  }
}
