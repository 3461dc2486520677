#include "src/search/channeliser.h"

#include "kernels/cpu/polyphase.h"

namespace multibeam::search {
namespace {

class CpuChanneliser final : public Channeliser {
 public:
  explicit CpuChanneliser(const kernels::FilterBank& bank) : polyphase_{bank} {}

  void run(std::span<const kernels::Complex> input, std::int64_t output_samples,
           std::span<const int> subbands, std::span<kernels::Complex* const> outputs) override {
    polyphase_.run(input, output_samples, subbands, outputs);
  }

 private:
  kernels::cpu::Polyphase polyphase_;
};

}  // namespace

std::unique_ptr<Channeliser> make_cpu_channeliser(const kernels::FilterBank& bank) {
  return std::make_unique<CpuChanneliser>(bank);
}

}  // namespace multibeam::search
