#include "record/torch/torch_library.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "driver/shared_library.hpp"
#include "model/code.hpp"
#include "record/torch/layout_checks.hpp"

namespace warpsight::record {
namespace {

std::string version_in(const std::filesystem::path& package) {
  const std::string text = model::read_source(package / "version.py").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = split(line, '\'');
    if (parts.size() > 1 && trim(parts[0]) == "__version__ =") return std::string(parts[1]);
  }
  return {};
}

}  // namespace

TorchLibrary::TorchLibrary(const std::filesystem::path& library,
                           const std::filesystem::path& package)
    : version(version_in(package)) {
  const driver::SharedLibrary torch(library);
  if (!torch) fail(ErrorKind::unavailable, "{}", torch.problem());
  const auto find = [&](auto&... functions) {
    ((functions.call = torch.optional(functions.symbol)), ...);
    return ((functions.call != nullptr) && ...);
  };
  const auto require = [&](bool passed, std::vector<TorchFeature> lost, TorchCheck check) {
    if (!passed) shortfalls.push_back({std::move(lost), check});
    return passed;
  };
  const auto result_words = [](const auto& function, auto... arguments) {
    return Scratch().receive(reinterpret_cast<void*>(function.call), arguments...);
  };
  using enum TorchFeature;
  find(prepare_profiler);
  const bool makes_tensors = find(make_tensor, delete_tensor);

  // The layout of a node is checked later, by NodeReader.
  if (require(find(task_member) && result_words(task_member) == 0,
              {forward_lines, backward_callers}, TorchCheck::running_backward)) {
    require(makes_tensors && find(next_sequence, thread_number, current_node, make_leaf_node) &&
                result_words(thread_number) == 0,
            {forward_lines}, TorchCheck::node_functions);
    require(find(plan_backward), {backward_callers}, TorchCheck::backward_start);
  }

  if (require(find(add_callback, add_thread_callback, remove_callback, make_annotation,
                   annotation_name, annotation_is_async) &&
                  callbacks_work(torch, *this),
              {operators, shapes, ranges}, TorchCheck::callbacks) &&
      require(makes_tensors && find(input_count) && find_input_layout(torch, *this, layout),
              {shapes}, TorchCheck::input_layout)) {
    require(find(active_callbacks) && result_words(active_callbacks, AnnotationScope::user) > 0,
            {later_shapes}, TorchCheck::callback_search);
  }

  require(device_is_two_bytes(torch), {tensors}, TorchCheck::device_layout);
}

bool TorchLibrary::has(TorchFeature feature) const {
  if (feature == TorchFeature::later_shapes && !has(TorchFeature::shapes)) return false;
  return std::ranges::none_of(shortfalls, [&](const TorchShortfall& shortfall) {
    return std::ranges::count(shortfall.lost, feature) > 0;
  });
}

}  // namespace warpsight::record
