// Serves the NEON kernels over standard input and output, so that they run under an emulator.
//
// A request is a count of integers, the integers, a count of buffers, and each buffer's size and
// bytes. The first integer picks the kernel. The reply is one integer and then every buffer again.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "cpu/kernels/kernels.h"

namespace {

using namespace divv3::kernels;

enum Request {
  kRow,
  kHasZero,
  kGather,
  kScatter,
  kFlipSigns,
  kGradients,
  kSummedGradients,
  kAccumulate,
  kConvert,
  kGatherRuns
};

void read_bytes(void* target, size_t size) {
  if (std::fread(target, 1, size, stdin) != size) std::exit(0);
}

int64_t read_integer() {
  int64_t value;
  read_bytes(&value, sizeof value);
  return value;
}

int64_t serve(const std::vector<int64_t>& n, const std::vector<char*>& data) {
  const auto element = static_cast<Element>(n[1]);
  switch (n[0]) {
    case kRow: {
      const Rows rows{{{data[0], n[3], 0}, {data[3], n[3], 0}},
                      {data[1], n[4], 0},
                      {data[2], n[5], 0},
                      n[6],
                      1,
                      n[7] != 0,
                      n[8] != 0};
      return kNeon.row_kernel(element, static_cast<divv3::Arithmetic>(n[2]))(rows);
    }
    case kConvert:
      kNeon.converter(element, static_cast<Element>(n[2]))(data[0], data[1], n[3]);
      break;
    case kGatherRuns: {
      const Runs runs{data[1], reinterpret_cast<int64_t*>(data[2]), n[1], n[2], n[3] != 0, n[4]};
      kNeon.gather_runs(data[0], runs, n[5], n[6]);
      break;
    }
    case kHasZero: return kNeon.has_zero(data[0], n[1], n[2]);
    case kGather: kNeon.gather(data[0], {data[1], n[1], n[2]}, n[3], n[4], n[5]); break;
    case kScatter: kNeon.scatter({data[1], n[1], n[2]}, data[0], n[3], n[4], n[5]); break;
    case kFlipSigns: kNeon.flip_signs(data[0], n[2], element, n[3], n[4]); break;
    case kGradients:
      kNeon.gradients(
          element,
          {data[0], data[1], data[2], {data[3], false}, {data[4], n[3] != 0}, n[2], false});
      break;
    case kSummedGradients:
      kNeon.gradients(element,
                      {data[0], data[1], data[2], {data[3], false}, {}, n[2], true, data[4]});
      break;
    case kAccumulate:
      kNeon.accumulate({data[0], n[1], n[2]}, reinterpret_cast<float*>(data[1]), n[3], n[4]);
      break;
  }
  return 0;
}

}  // namespace

int main() {
  while (true) {
    std::vector<int64_t> integers(read_integer());
    for (int64_t& integer : integers) integer = read_integer();
    std::vector<std::vector<char>> buffers(read_integer());
    std::vector<char*> data;
    for (auto& buffer : buffers) {
      buffer.resize(read_integer());
      read_bytes(buffer.data(), buffer.size());
      data.push_back(buffer.data());
    }
    const int64_t result = serve(integers, data);
    std::fwrite(&result, sizeof result, 1, stdout);
    for (const auto& buffer : buffers) std::fwrite(buffer.data(), 1, buffer.size(), stdout);
    std::fflush(stdout);
  }
}
