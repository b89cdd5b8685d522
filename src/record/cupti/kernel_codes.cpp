#include "record/cupti/kernel_codes.hpp"

#include "binary/bytes.hpp"
#include "binary/cubin_kernels.hpp"

namespace warpsight::record {
namespace {

constexpr std::size_t most_kernel_codes = 128 << 10;

// CUPTI says that a kernel with fewer registers has 16.
std::uint64_t key_of_code(std::string_view name, std::uint32_t registers) {
  return model::NodeHash::of(std::hash<std::string_view>()(name), std::max(registers, 16U));
}

}  // namespace

void KernelCodes::add_module(std::string_view cubin) try {
  const std::vector<binary::CubinKernel> kernels = binary::kernels_of_cubin(cubin);
  const std::scoped_lock lock(mutex_);
  if (codes_.size() > most_kernel_codes) codes_.clear();
  for (const binary::CubinKernel& kernel : kernels) {
    codes_[key_of_code(kernel.name, kernel.registers)] = {
        .local_bytes = kernel.local_bytes,
        .instructions = kernel.instructions,
        .spill_instructions = kernel.spill_instructions,
        .file = dictionary_->intern(kernel.file),
        .line = kernel.line};
  }
} catch (const binary::Unreadable&) {  // It is ignored, and its kernels' code stays unknown.
}

void KernelCodes::describe_kernels(model::Batch& batch) {
  for (const model::Kernel& kernel : batch.kernels) {
    if (!described_.insert(model::NodeHash::of(kernel.name, kernel.registers)).second) continue;
    const std::scoped_lock lock(mutex_);
    const auto code = codes_.find(key_of_code(dictionary_->text(kernel.name), kernel.registers));
    if (code == codes_.end()) continue;
    model::KernelCode& row = batch.kernel_codes.emplace_back(code->second);
    std::tie(row.name, row.registers) = std::tie(kernel.name, kernel.registers);
  }
}

}  // namespace warpsight::record
