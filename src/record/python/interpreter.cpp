#include "record/python/interpreter.hpp"

#include <dlfcn.h>
#include <link.h>

#include "base/fail.hpp"
#include "record/python/line_table.hpp"

namespace warpsight::record::python {
namespace {

constexpr std::size_t max_text_characters = 4096;
constexpr std::size_t max_line_table_bytes = 16 << 20;

// A plug-in's libpython can be loaded without its names being global. The handle is kept, so that
// it is never unloaded under us.
std::optional<void*> python_library() {
  if (dlsym(RTLD_DEFAULT, "Py_GetVersion") != nullptr) return RTLD_DEFAULT;
  std::string path;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const std::string_view name = library->dlpi_name;
        if (!name.substr(name.rfind('/') + 1).starts_with("libpython")) return 0;
        *static_cast<std::string*>(found) = name;
        return 1;
      },
      &path);
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr || dlsym(library, "Py_GetVersion") == nullptr) return std::nullopt;
  return library;
}

// Layouts change until a version's first release, so "3.14.0a1" has none.
const Layout* layout_of(std::string_view version, bool free_threaded) {
  if (version.find_first_not_of("0123456789.+") != std::string_view::npos) return nullptr;
  for (const Layout& layout : layouts) {
    if (version.starts_with("3." + std::to_string(layout.minor) + ".") &&
        free_threaded == (layout.free_threaded != 0)) {
      return &layout;
    }
  }
  return nullptr;
}

void append_character(std::string& text, std::uint32_t character) {
  const auto put = [&](std::uint32_t byte) { text += static_cast<char>(byte); };
  // Python keeps the bytes of a path that are not UTF-8 as these surrogates.
  if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff))
    return put(character & 255U);
  if ((character >= 0xd800 && character <= 0xdfff) || character > 0x10ffff) character = 0xfffd;
  unsigned more = 1 + (character >= 0x800 ? 1 : 0) + (character >= 0x10000 ? 1 : 0);
  put(((0xff80U >> more) & 255U) | character >> (6 * more));
  while (more-- > 0) put(0x80U | ((character >> (6 * more)) & 63U));
}

}  // namespace

std::optional<Interpreter> Interpreter::find() {
  const auto library = python_library();
  if (!library) return std::nullopt;
  const auto symbol = [&](const char* name) { return dlsym(*library, name); };
  Interpreter python;
  const std::string_view banner = reinterpret_cast<const char* (*)()>(symbol("Py_GetVersion"))();
  python.version_ = banner.substr(0, banner.find(' '));
  python.layout_ = layout_of(python.version_, symbol("_Py_DecRefShared") != nullptr);
  if (python.layout_ == nullptr) {
    fail(ErrorKind::unavailable,
         "Python lines were not recorded: the program runs Python {}, and Warpsight reads the "
         "releases of CPython 3.{} to 3.{}",
         python.version_, layouts.front().minor, layouts.back().minor);
  }
  python.is_initialized_ = reinterpret_cast<int (*)()>(symbol("Py_IsInitialized"));
  python.thread_state_ = reinterpret_cast<void* (*)()>(symbol("PyGILState_GetThisThreadState"));
  python.main_interpreter_ = reinterpret_cast<void* (*)()>(symbol("PyInterpreterState_Main"));
  python.runtime_ = reinterpret_cast<Address>(symbol("_PyRuntime"));
  python.code_type_ = reinterpret_cast<Address>(symbol("PyCode_Type"));
  python.memory_.safe = load<std::uint16_t>(SafeMemory(), reinterpret_cast<Address>(&layouts)) != 0;
  if (python.is_initialized_ == nullptr || python.thread_state_ == nullptr ||
      python.code_type_ == 0 ||
      load(python.memory_, python.code_type_ + python.layout_->type_size) !=
          python.layout_->code_size) {
    fail(ErrorKind::unavailable,
         "Python lines were not recorded: this build of Python {} differs from CPython's usual one",
         python.version_);
  }
  return python;
}

Address Interpreter::find_collecting_flag() const {
  if (main_interpreter_ == nullptr || runtime_ == 0 || is_initialized_() == 0) return 0;
  const Layout& layout = *layout_;
  const SnapshotMemory memory;
  const auto state = reinterpret_cast<Address>(main_interpreter_());
  if (layout.runtime_collector != 0) {
    return state + load(memory, runtime_ + layout.runtime_collector) +
           load(memory, runtime_ + layout.runtime_collecting);
  }
  constexpr Address searched_bytes = 4096;
  for (Address at = state; at < state + searched_bytes; at += sizeof(Address)) {
    if (load(memory, at) == at - layout.youngest_to_pointer)
      return at + layout.pointer_to_collecting;
  }
  return 0;
}

std::optional<std::string> Interpreter::text_at(Address field) const {
  const Span span = characters_of(*layout_, memory_, load(memory_, field));
  if (span.width != 1 && span.width != 2 && span.width != 4) return std::nullopt;
  std::string units(std::min(span.size, max_text_characters * span.width), '\0');
  if (!memory_.copy(span.data, units.data(), units.size())) return std::nullopt;
  std::string text;
  for (std::size_t at = 0; at + span.width <= units.size(); at += span.width) {
    std::uint32_t character = 0;
    std::memcpy(&character, &units[at], span.width);
    append_character(text, character);
  }
  return text;
}

std::optional<FrameText> Interpreter::describe(const RawFrame& frame) const {
  const Layout& layout = *layout_;
  const Address code = frame.code;
  if (load(memory_, code + layout.object_type) != code_type_) return std::nullopt;
  std::int64_t instruction = static_cast<std::int32_t>(frame.instruction);
  if (layout.minor > 10) {
    Address start = code + layout.code_size;
    if (frame.copy != 0) {
      start = load(memory_, load(memory_, code + layout.code_copies) + layout.copies_entries +
                                frame.copy * sizeof(Address));
    }
    instruction = static_cast<std::int64_t>(frame.instruction - start) / 2;
    if (instruction < load<std::int32_t>(memory_, code + layout.code_first_traceable))
      return FrameText{.hidden = true};
    // Another thread's frame can be reused while it is read.
    if (instruction >= load<std::int64_t>(memory_, code + layout.object_length))
      return std::nullopt;
  }
  auto file = text_at(code + layout.code_file);
  auto function = text_at(code + layout.code_name);
  const Span span = bytes_of(layout, memory_, load(memory_, code + layout.code_line_table));
  std::string table(std::min(span.size, max_line_table_bytes), '\0');
  if (!file || !function || !memory_.copy(span.data, table.data(), table.size()))
    return std::nullopt;
  const auto first_line = load<std::int32_t>(memory_, code + layout.code_first_line);
  const auto line_in = layout.minor > 10 ? line_in_locations : line_in_pairs;
  return FrameText{std::move(*file), std::move(*function),
                   line_in(table, first_line, std::max<std::int64_t>(instruction, 0))};
}

std::optional<bool> Interpreter::passes_self_check() const {
  RawStack stack;
  if (!copy_frames(*layout_, memory_, top_of(memory_, thread_state()), max_followed_frames, stack))
    return false;
  if (stack.size == 0) return std::nullopt;
  return std::all_of(stack.frames.data(), stack.frames.data() + stack.size,
                     [this](const RawFrame& frame) { return describe(frame).has_value(); });
}

}  // namespace warpsight::record::python
