#include "record/torch/torch_library.hpp"

#include <atomic>
#include <cstring>
#include <memory>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "driver/shared_library.hpp"
#include "model/code.hpp"

namespace warpsight::record {
namespace {

// Of PyTorch 2.
constexpr int oldest_torch = 4;
constexpr int newest_torch = 13;
constexpr int first_torch_with_counted_nodes = 13;

struct NodeFields {
  std::uint64_t sequence;
  std::uint64_t depth;
  std::uint8_t has_parent;
  std::uint64_t thread;
};

// Up to 2.12, a node is held by std::shared_ptr and has a weak pointer to itself.
struct SharedNode {
  const void* methods;
  std::array<const void*, 2> weak_self;
  NodeFields fields;
};

// From 2.13 it holds its own count. Autograd has two references to a node that runs, so ours is
// never the one that frees it or touches its Python object.
struct CountedNode {
  const void* methods;
  std::atomic<std::uint64_t> references;
  NodeFields fields;
};

struct ReleaseNode {
  void operator()(CountedNode* node) const { --node->references; }
};

template <class Pointer>
std::optional<TorchLibrary::RunningNode> node_from(void* function) {
  const Pointer node = reinterpret_cast<Pointer (*)()>(function)();
  if (!node) return std::nullopt;
  const NodeFields& fields = node->fields;
  constexpr std::uint64_t never_reached = std::uint64_t{1} << 44U;
  const bool accumulates = fields.sequence == ~std::uint64_t{0};
  return TorchLibrary::RunningNode{{fields.thread, fields.sequence},
                                   (accumulates || fields.sequence < never_reached) &&
                                       fields.thread > 0 && fields.thread < never_reached};
}

std::string version_in(const std::filesystem::path& package) {
  const std::string text = model::read_source(package / "version.py").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = split(line, '\'');
    if (parts.size() > 1 && trim(parts[0]) == "__version__ =") return std::string(parts[1]);
  }
  return "of an unknown version";
}

}  // namespace

TorchLibrary::TorchLibrary(const std::filesystem::path& library,
                           const std::filesystem::path& package)
    : version(version_in(package)) {
  const auto parts = split(version, '.');
  const int minor =
      parts.size() > 2 && parts[0] == "2" ? parse_integer<int>(parts[1]).value_or(0) : 0;
  // A build between two releases, such as 2.13.0a0 or a nightly, may have the layout of either.
  const bool between = version.find(".dev") != std::string::npos ||
                       version.substr(0, version.find('+')).find('a') != std::string::npos;
  if (minor < oldest_torch || minor > newest_torch ||
      (between && minor == first_torch_with_counted_nodes)) {
    fail(ErrorKind::unavailable, "PyTorch {} is not among the tested releases, 2.{} to 2.{}",
         version, oldest_torch, newest_torch);
  }
  counts_inside_node_ = minor >= first_torch_with_counted_nodes;
  const driver::SharedLibrary torch(library);
  if (!torch) fail(ErrorKind::unavailable, "{}", torch.problem());
  const auto find = [&](auto& function) { function.call = torch.required(function.symbol); };
  find(next_sequence);
  find(thread_number);
  find(plan_backward);
  find(task_member);
  find(add_callback);
  find(add_thread_callback);
  find(remove_callback);
  find(make_annotation);
  find(annotation_name);
  find(annotation_is_async);
  find(input_count);
  undefined_tensor = torch.required("_ZN3c1019UndefinedTensorImpl10_singletonE").address;
  // A string comes before them, and PyPI's builds before 2.7 have the old, short std::string.
  const char* with_long_strings =
      "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE";
  inputs_offset = torch.optional(with_long_strings).address != nullptr ? 208 : 184;
  current_node_ = torch.required("_ZN5torch8autograd16get_current_nodeEv").address;
  prepare_profiler.call = torch.optional(prepare_profiler.symbol);
}

std::optional<TorchLibrary::RunningNode> TorchLibrary::running_node() const {
  return counts_inside_node_ ? node_from<std::unique_ptr<CountedNode, ReleaseNode>>(current_node_)
                             : node_from<std::shared_ptr<const SharedNode>>(current_node_);
}

}  // namespace warpsight::record
