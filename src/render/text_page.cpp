#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.hpp"
#include "render/page.hpp"

namespace warpsight::render {
namespace {

constexpr std::size_t column_gap = 2;

class TextWriter {
 public:
  explicit TextWriter(OutputFile& out)
      : out_(&out),
        colour_(out.wants_colour()),
        width_(std::clamp<std::size_t>(out.columns().value_or(page_width), 60, 200)) {}

  void operator()(const Paragraph& paragraph) {
    start_block();
    constexpr std::array styles{"", "1", "32", "1;33"};
    write_wrapped(paragraph.text, "", styles.at(paragraph.tone));
    if (!paragraph.command.empty()) write_line("  " + printable(paragraph.command), "");
    for (const std::string& item : paragraph.items) write_wrapped(item, "- ", "");
  }

  void operator()(const Table& table) {
    if (table.rows.empty()) return;
    const auto source = std::ranges::find(table.columns, Column::source, &Column::kind);
    if (source == table.columns.end() || total_of(column_widths(table)) <= width_)
      return write_table(table);
    // The reader can look that up, by the line's number.
    Table narrower = table;
    const auto column = source - table.columns.begin();
    narrower.columns.erase(narrower.columns.begin() + column);
    for (auto& row : narrower.rows) row.erase(row.begin() + column);
    write_table(narrower);
  }

 private:
  static std::size_t total_of(const std::vector<std::size_t>& widths) {
    return std::accumulate(widths.begin(), widths.end(), column_gap * (widths.size() - 1));
  }

  void write_table(const Table& table) {
    start_block();
    if (!table.title.empty()) write_wrapped(table.title, "", "1");
    std::vector<std::string> headings;
    headings.reserve(table.columns.size());
    for (const Column& column : table.columns) headings.push_back(column.heading);
    const std::vector<std::size_t> widths = column_widths(table);
    if (!join(headings, "").empty()) write_line(row_text(table, headings, widths), "2");
    for (const auto& row : table.rows) {
      for (const auto& line : wrapped(table, row, widths))
        write_line(row_text(table, line, widths), "");
    }
    if (!table.footnote.empty()) write_wrapped(table.footnote, "", "2");
    if (!table.note.empty()) write_wrapped(table.note, "", "2");
  }

  [[nodiscard]] std::vector<std::size_t> column_widths(const Table& table) const {
    std::vector<std::size_t> widths;
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      std::size_t width = display_width(table.columns[column].heading);
      for (const auto& row : table.rows) {
        width = std::max(width, display_width(printable(row.at(column))));
      }
      widths.push_back(std::min(width, width_));
    }
    narrow_to_fit(table, Column::source, widths);
    narrow_to_fit(table, Column::sentence, widths);
    narrow_to_fit(table, Column::name, widths);
    return widths;
  }

  void narrow_to_fit(const Table& table, Column::Kind kind,
                     std::vector<std::size_t>& widths) const {
    for (std::size_t total = total_of(widths); total > width_; --total) {
      std::size_t* widest = nullptr;
      for (std::size_t column = 0; column < widths.size(); ++column) {
        if (table.columns[column].kind == kind &&
            widths[column] >
                std::max(widest != nullptr ? *widest : 0, table.columns[column].narrowest)) {
          widest = &widths[column];
        }
      }
      if (widest == nullptr) break;
      --*widest;
    }
  }

  /// A row for each line that this one takes.
  static std::vector<std::vector<std::string>> wrapped(const Table& table,
                                                       const std::vector<std::string>& row,
                                                       const std::vector<std::size_t>& widths) {
    std::vector<std::vector<std::string>> lines{row};
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (table.columns[column].kind != Column::sentence) continue;
      const std::vector<std::string> parts = wrap(printable(row[column]), widths[column]);
      lines.resize(std::max(lines.size(), parts.size()), std::vector<std::string>(row.size()));
      for (std::size_t line = 0; line < parts.size(); ++line) lines[line][column] = parts[line];
    }
    return lines;
  }

  static std::string row_text(const Table& table, const std::vector<std::string>& row,
                              const std::vector<std::size_t>& widths) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto cut = table.columns[column].kind == Column::source ? shorten_end : shorten;
      const std::string text = cut(printable(row[column]), widths[column]);
      const std::size_t padding = widths[column] - display_width(text);
      if (table.columns[column].kind == Column::number) {
        line.append(padding, ' ').append(text).append(column_gap, ' ');
      } else {
        line.append(text).append(padding + column_gap, ' ');
      }
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line;
  }

  void start_block() {
    if (std::exchange(started_, true)) out_->write("\n");
  }

  void write_wrapped(const std::string& text, std::string bullet, std::string_view style) {
    for (const std::string& line : wrap(printable(text), width_ - bullet.size())) {
      write_line(bullet + line, style);
      bullet.assign(bullet.size(), ' ');
    }
  }

  void write_line(const std::string& line, std::string_view style) {
    const bool styled = colour_ && !style.empty();
    if (styled) out_->write("\x1b[" + std::string(style) + "m");
    out_->write(line);
    out_->write(styled ? "\x1b[0m\n" : "\n");
  }

  OutputFile* out_;
  bool colour_;
  std::size_t width_;
  bool started_ = false;
};

}  // namespace

void write_text(const Page& page, OutputFile& out) {
  TextWriter writer(out);
  for (const auto& block : page) std::visit(writer, block);
}

}  // namespace warpsight::render
