#include "record/python/python_stacks.hpp"

#include <utility>

#include "record/python/source_files.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

constexpr std::size_t max_python_names = 20'000;
constexpr std::size_t max_python_name_bytes = 4 << 20;
constexpr std::size_t max_python_nodes = 200'000;
constexpr std::size_t max_sampled_nodes = 60'000;
constexpr std::size_t max_remembered_frames = 32 << 10;

}  // namespace

void PythonStacks::search() {
  if (present()) return;
  std::optional<python::Interpreter> found;
  std::string problem;
  try {
    found = python::Interpreter::find();
    if (!found) return;
  } catch (const Error& error) {
    problem = error.what();
  }
  const std::scoped_lock lock(mutex_);
  if (present()) return;
  if (found) {
    interpreter_ = std::move(found);
    cache_ = std::make_unique<python::StackCache>();
  } else {
    remark(problem);
  }
  state_ = interpreter_ ? State::unchecked : State::off;
}

const python::Interpreter* PythonStacks::interpreter() const {
  return state_ == State::on ? &*interpreter_ : nullptr;
}

// Only a thread that has frames can show that the layout is right.
bool PythonStacks::check() {
  const python::Interpreter& python = *interpreter_;
  if (python.thread_state() == 0) return false;
  const std::optional<bool> passed = python.passes_self_check();
  if (!passed) return false;
  const std::scoped_lock lock(mutex_);
  if (state_ == State::unchecked) state_ = *passed ? State::on : State::off;
  if (state_ == State::off) {
    remark("Python lines were not recorded: the frames of this build of Python " +
           python.version() + " differ from CPython's usual ones");
  }
  return state_ == State::on;
}

model::StackId PythonStacks::current() {
  const State state = state_.load(std::memory_order_acquire);
  if (state != State::on && (state != State::unchecked || !check())) return model::StackId::none;
  const python::Interpreter& python = *interpreter_;
  const python::DirectMemory memory;
  python::RawStack stack;
  const bool whole =
      copy_frames(python.layout(), memory, python.top_of(memory, python.thread_state()),
                  python::max_followed_frames, stack);
  return whole ? intern(stack) : model::StackId::none;
}

model::StackId PythonStacks::intern(const python::RawStack& stack) {
  if (stack.size == 0) return model::StackId::none;
  if (const auto known = cache_->find(stack.key)) return *known;
  const std::scoped_lock lock(mutex_);
  const model::StackId id = intern_new(stack);
  cache_->store(stack.key, id);
  return id;
}

model::StackId PythonStacks::intern_sample(const python::RawStack& stack) {
  if (const auto known = cache_->find(stack.key)) return *known;
  const std::scoped_lock lock(mutex_);
  if (sampled_nodes_ >= max_sampled_nodes || names_.size() >= max_python_names / 2)
    return known_part_of(stack);
  const std::size_t before = nodes_.size();
  const model::StackId id = intern_new(stack);
  sampled_nodes_ += nodes_.size() - before;
  return id;
}

model::StackId PythonStacks::known_part_of(const python::RawStack& stack) const {
  model::StackId id = model::StackId::none;
  for (std::size_t at = stack.size; at-- > 0;) {
    const auto frame = frames_.find(stack.frames[at].key);
    if (frame == frames_.end()) break;
    const std::optional<model::Frame>& shown = frame->second;
    if (!shown) continue;
    const auto node = nodes_.find({*shown, id});
    if (node == nodes_.end()) break;
    id = node->second;
  }
  return id;
}

// Part of a stack would name a wrong line, so one that cannot be had whole is not given at all.
model::StackId PythonStacks::intern_new(const python::RawStack& stack) {
  if (frames_.size() > max_remembered_frames) frames_.clear();
  std::optional<model::StackId> id = model::StackId::none;
  for (std::size_t at = stack.size; id && at-- > 0;) {
    const python::RawFrame& raw = stack.frames[at];
    auto known = frames_.find(raw.key);
    if (known == frames_.end()) {
      const auto text = interpreter_->describe(raw);
      if (!text) return model::StackId::none;
      known = frames_.emplace(raw.key, text->hidden ? std::nullopt : std::optional(frame_of(*text)))
                  .first;
    }
    if (known->second) id = below(*id, *known->second);
    if (id && stack.cut && at == python::innermost_frames)
      id = below(*id, {.function = journal_->dictionary().intern("(frames left out)")});
  }
  return id.value_or(model::StackId::none);
}

model::Frame PythonStacks::frame_of(const python::FrameText& text) {
  const std::string path = python::source_path(text.file);
  const auto file = name_of(path);
  const model::NameId function = name_of(text.function).value_or(model::NameId::none);
  if (!file) return {.function = journal_->dictionary().intern("(too many names)")};
  if (path.starts_with('/') && files_.insert(*file).second) unhashed_.push_back(*file);
  return {.file = *file, .function = function, .line = text.line};
}

std::optional<model::NameId> PythonStacks::name_of(const std::string& text) {
  if (const auto known = names_.find(text); known != names_.end()) return known->second;
  if (names_.size() >= max_python_names || name_bytes_ >= max_python_name_bytes) {
    remark(
        "the program ran Python code under too many different names, so the later files and "
        "functions are not named");
    return std::nullopt;
  }
  const model::NameId name = journal_->dictionary().intern(text);
  names_.emplace(journal_->dictionary().text(name), name);
  name_bytes_ += text.size();
  return name;
}

std::optional<model::StackId> PythonStacks::below(model::StackId parent,
                                                  const model::Frame& frame) {
  const model::StackNode node{frame, parent};
  if (const auto known = nodes_.find(node); known != nodes_.end()) return known->second;
  if (nodes_.size() - sampled_nodes_ >= max_python_nodes) {
    remark(
        "the program had too many different Python stacks, so work from the later ones has no "
        "line");
    return std::nullopt;
  }
  return nodes_.emplace(node, journal_->dictionary().intern(node)).first->second;
}

void PythonStacks::remark(const std::string& text) {
  if (std::find(remarks_.begin(), remarks_.end(), text) == remarks_.end()) remarks_.push_back(text);
}

void PythonStacks::publish() {
  std::vector<model::NameId> files;
  {
    const std::scoped_lock lock(mutex_);
    files = std::exchange(unhashed_, {});
    while (published_remarks_ < remarks_.size())
      journal_->note(model::NoteKind::remark, 0, remarks_[published_remarks_++]);
  }
  if (!files.empty() && !program_start_) program_start_ = python::program_start_ns();
  for (const model::NameId file : files) {
    const std::string path(journal_->dictionary().text(file));
    if (const auto hash = python::hash_unchanged_since(path, program_start_.value_or(0)))
      hashes_.push_back({file, *hash});
  }
  while (published_hashes_ < hashes_.size()) journal_->add(hashes_[published_hashes_++]);
}

}  // namespace warpsight::record
