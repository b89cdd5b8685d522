#include "resolve/source_texts.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/code.hpp"

namespace warpsight::resolve {
namespace {

constexpr std::size_t text_block_bytes = 4096;

std::string quotation_of(std::string_view line, bool indented) {
  if (!indented) line = trim(line);
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  if (line.size() <= SourceTexts::max_quoted_bytes) return std::string(line);
  std::size_t end = SourceTexts::max_quoted_bytes;
  while (end > 0 && (line[end] & 0xc0) == 0x80) --end;  // Inside a character of UTF-8.
  return std::string(line.substr(0, end)) + "..";
}

}  // namespace

const SourceTexts::File* SourceTexts::file_at(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return nullptr;
  const auto [entry, added] = files_.try_emplace({status.st_dev, status.st_ino});
  File& file = entry->second;
  if (!added || total_bytes_ + status.st_size > max_total_bytes) return &file;
  auto text = model::read_source(path);
  if (!text) return &file;
  total_bytes_ += text->size();
  file.hash = model::source_hash(*text);
  file.text = std::move(*text);
  if (file.text.starts_with("\xef\xbb\xbf")) file.text.erase(0, 3);
  std::uint32_t newlines = 0;
  for (std::size_t at = 0; at <= file.text.size(); at += text_block_bytes) {
    file.newlines_before.push_back(newlines);
    newlines += std::ranges::count(std::string_view(file.text).substr(at, text_block_bytes), '\n');
  }
  return &file;
}

std::optional<std::string> SourceTexts::line(const std::string& path, std::uint64_t hash,
                                             std::uint32_t number, bool indented) {
  const File* file = file_at(path);
  if (file == nullptr || file->hash != hash || number == 0) return std::nullopt;
  // The last block that starts before the newline which opens this line.
  const auto& counts = file->newlines_before;
  const auto block = std::lower_bound(counts.begin() + 1, counts.end(), number - 1) - 1;
  std::string_view rest =
      std::string_view(file->text)
          .substr((block - counts.begin()) * text_block_bytes, 2 * text_block_bytes);
  for (std::uint32_t newlines = *block; newlines < number - 1; ++newlines) {
    const std::size_t newline = rest.find('\n');
    if (newline == std::string_view::npos) return std::nullopt;
    rest.remove_prefix(newline + 1);
  }
  return quotation_of(rest.substr(0, rest.find('\n')), indented);
}

}  // namespace warpsight::resolve
