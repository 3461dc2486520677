#include "src/voltage/block_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "io/error.h"
#include "src/run/search.h"

namespace multibeam::voltage {
namespace {

using kernels::Complex;
using Place = kernels::Device::Place;

std::string trouble_in(const std::filesystem::path& folder, const char* what, int error) {
  return fmt::format("{}: {} there: {}; raise `memory`, or give `scratch` another folder",
                     folder.string(), what, std::strerror(error));
}

}  // namespace

BlockStore::BlockStore(kernels::Device& device, const Budget& budget)
    : budget_{budget},
      on_gpu_{device.allocate<Complex>(budget.gpu_slots * budget.slot_samples, Place::device)},
      on_host_{device.allocate<Complex>(budget.host_slots * budget.slot_samples, Place::host)} {
  for (std::int64_t index = 0; index < budget.slots(); ++index) free_.insert(index);
  if (budget.scratch_slots == 0) return;
  // A file without a name is gone with the process, however that ends.
  std::string path = budget.limits.scratch / "multibeam-scratch-XXXXXX";
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  if (const int error = errno; file < 0) {
    const std::string why = trouble_in(budget.limits.scratch, "cannot make a scratch file", error);
    if (error == ENOSPC || error == EDQUOT) throw io::MachineError{why};
    throw io::InputError{why};
  }
  ::unlink(path.c_str());
  scratch_.reset(::fdopen(file, "r+"));
}

std::shared_ptr<const BlockStore::Slot> BlockStore::take(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (!freed_.wait(lock, stop, [this] { return !free_.empty(); })) throw run::Stopped{};
  Slot slot{free_.extract(free_.begin()).value()};
  lock.unlock();
  slot.on_gpu = slot.index < budget_.gpu_slots;
  if (slot.on_gpu) {
    slot.samples = on_gpu_.get() + slot.index * budget_.slot_samples;
  } else if (const std::int64_t past = slot.index - budget_.gpu_slots; past < budget_.host_slots) {
    slot.samples = on_host_.get() + past * budget_.slot_samples;
  }
  return {new Slot{slot}, [this](const Slot* used) {
            const std::scoped_lock held{mutex_};
            const std::unique_ptr<const Slot> owned{used};
            free_.insert(owned->index);
            freed_.notify_one();
          }};
}

template <class Transfer, class Byte>
void BlockStore::transfer(const Transfer& call, const Slot& slot, std::int64_t first,
                          std::span<Byte> bytes) const {
  const std::int64_t place = slot.index - budget_.gpu_slots - budget_.host_slots;
  auto offset = static_cast<off_t>((place * budget_.slot_samples + first) * sizeof(Complex));
  while (!bytes.empty()) {
    const ssize_t done = call(::fileno(scratch_.get()), bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) {
      throw io::MachineError{
          trouble_in(budget_.limits.scratch, "the scratch file failed", done < 0 ? errno : EIO)};
    }
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void BlockStore::write(const Slot& slot, std::int64_t first,
                       std::span<const Complex> samples) const {
  transfer(::pwrite, slot, first, std::as_bytes(samples));
}

void BlockStore::read(const Slot& slot, std::span<Complex> samples) const {
  transfer(::pread, slot, 0, std::as_writable_bytes(samples));
}

}  // namespace multibeam::voltage
