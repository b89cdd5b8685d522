#include "base/text.hpp"
#include "render/page.hpp"

namespace warpsight::render {
namespace {

std::string markdown_text(const std::string& text) {
  std::string escaped;
  bool leading = true;
  for (const char letter : printable(text)) {
    leading = leading && letter == ' ';
    if (leading) {
      escaped += "&nbsp;";
      continue;
    }
    // '@' and '#' would mention people and issues in a pull request.
    if (std::string_view("\\`*_[]<>|&~$@#!").find(letter) != std::string_view::npos)
      escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

void write_block(const Paragraph& paragraph, OutputFile& out) {
  const std::string text = markdown_text(paragraph.text);
  if (paragraph.tone == Paragraph::title) {
    out.write("## " + text + "\n\n");
  } else {
    out.write(paragraph.tone == Paragraph::warning ? "**" + text + "**\n\n" : text + "\n\n");
  }
  for (const std::string& item : paragraph.items) out.write("- " + markdown_text(item) + "\n");
  if (!paragraph.items.empty()) out.write("\n");
  if (!paragraph.command.empty()) out.write("    " + printable(paragraph.command) + "\n\n");
}

void write_block(const Table& table, OutputFile& out) {
  if (table.rows.empty()) return;
  if (!table.title.empty()) out.write("### " + markdown_text(table.title) + "\n\n");
  std::string rule;
  for (const Column& column : table.columns) {
    out.write("| " + markdown_text(column.heading) + " ");
    rule += column.kind == Column::number ? "| --: " : "| :-- ";
  }
  out.write("|\n" + rule + "|\n");
  for (const auto& row : table.rows) {
    for (const std::string& text : row) out.write("| " + markdown_text(text) + " ");
    out.write("|\n");
  }
  out.write("\n");
  if (!table.footnote.empty()) out.write(markdown_text(table.footnote) + "\n\n");
  if (!table.note.empty()) out.write(markdown_text(table.note) + "\n\n");
}

}  // namespace

void write_markdown(const Page& page, OutputFile& out) {
  for (const auto& block : page) {
    std::visit([&out](const auto& content) { write_block(content, out); }, block);
  }
}

}  // namespace warpsight::render
