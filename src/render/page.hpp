// A result as people read it. The renderers escape every string, so pages hold raw text.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/output_file.hpp"
#include "base/units.hpp"

namespace warpsight::render {

struct Column {
  enum Kind {
    number,
    text,
    name,      // Text that may be shortened to make the table fit.
    sentence,  // Text that is wrapped for that, before any name is shortened.
    source,    // A line of code, whose end is cut before that.
  };
  std::string heading;
  Kind kind = number;
  /// A name or sentence is never narrowed to less.
  std::size_t narrowest = 12;
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
  std::string footnote;
  /// Explains the table. The footnote says that rows are left out.
  std::string note;
};

struct Paragraph {
  enum Tone { plain, title, good, warning };
  std::string text;
  Tone tone = plain;
  std::vector<std::string> items;
  /// To be pasted, so it is never wrapped.
  std::string command;
};

using Page = std::vector<std::variant<Table, Paragraph>>;

/// Where the output is no terminal.
inline constexpr std::size_t page_width = 100;
inline constexpr const char* not_available = "n/a";

template <class Value, class Format>
std::string cell(const std::optional<Value>& value, const Format& format) {
  return value ? format(*value) : not_available;
}

template <class Number>
std::string cell(const std::optional<Number>& value) {
  return value ? std::to_string(*value) : not_available;
}

inline std::string cell(const std::optional<std::string>& value) {
  return value.value_or(not_available);
}

/// The footnote of a table that `--top` has cut.
inline std::string more_rows(std::size_t all, std::size_t shown) {
  return all <= shown ? "" : "and " + format_count(all - shown) + " more (--top N)";
}

/// Both leave out tables that have no rows.
void write_text(const Page& page, OutputFile& out);
void write_markdown(const Page& page, OutputFile& out);

}  // namespace warpsight::render
