#include "views/source_listing.hpp"

#include <numeric>

#include "render/html_page.hpp"
#include "views/report/section.hpp"

namespace warpsight::views {
namespace {

constexpr std::size_t max_listed_files = 20;
constexpr std::uint32_t lines_around = 4;

std::uint64_t time_of(const ListedLine& line) { return line.gpu_time + line.lost_time; }

std::uint64_t time_of(const ListedFile& file) {
  return std::accumulate(file.lines.begin(), file.lines.end(), std::uint64_t{0},
                         [](auto sum, const auto& line) { return sum + time_of(line.second); });
}

std::map<std::string, ListedFile> figures_by_line(const Assessment& report,
                                                  const resolve::Places& places) {
  std::map<std::string, ListedFile> files;
  ListedLine unlisted;
  const auto at = [&](const Place& place) -> ListedLine& {
    if (places.owner_of(place) != resolve::Owner::user || !places.text_of(place)) return unlisted;
    return files.try_emplace(*place.file, ListedFile{*place.file}).first->second.lines[*place.line];
  };
  for (const report::LineRow& line : report.lines)
    at(line).gpu_time += (line.total_kernel_time + line.copy_time).count();
  if (const report::DeviceRow* gpu = report.lead()) {
    for (const report::BudgetRow& row : gpu->budget.rows) {
      if (report::is_waste(row.cause)) at(row.place).lost_time += row.time_ns;
    }
  }
  if (const report::HeapRow* heap = report.lead_heap()) {
    for (const report::HeldAtLine& line : heap->at_peak) at(line).bytes_at_peak += line.bytes;
  }
  for (const findings::Finding& finding : report.findings)
    at(finding.place).advice.push_back(message_of(finding));
  return files;
}

void add_texts(ListedFile& file, const resolve::Places& places) {
  std::set<std::uint32_t> numbers;
  for (const auto& [number, line] : file.lines) {
    for (auto near = number - std::min(number - 1, lines_around); near <= number + lines_around;
         ++near)
      numbers.insert(near);
  }
  for (const std::uint32_t number : numbers) {
    for (const char letter : places.text_of({file.path, number}, true).value_or(""))
      file.lines[number].text.append(letter == '\t' ? 4 : 1, letter == '\t' ? ' ' : letter);
    if (number < file.lines.rbegin()->first) file.lines.try_emplace(number);
  }
}

std::string time_cell(const char* kind, std::uint64_t time, std::uint64_t longest) {
  return fmt::format(R"(<td class="number {}" style="--part:{}%">{}</td>)", kind,
                     time * 100 / longest, time > 0 ? format_time(time) : "");
}

}  // namespace

std::vector<ListedFile> list_sources(const Assessment& report, const resolve::Places& places) {
  std::vector<ListedFile> files;
  for (auto& [path, file] : figures_by_line(report, places)) files.push_back(std::move(file));
  std::ranges::stable_sort(files, std::greater{},
                           [](const ListedFile& one) { return time_of(one); });
  files.resize(std::min(files.size(), max_listed_files));
  for (ListedFile& file : files) add_texts(file, places);
  return files;
}

std::string sources_html(const std::vector<ListedFile>& files, std::size_t most_lines) {
  if (files.empty()) return {};
  std::uint64_t longest = 1;
  for (const ListedFile& file : files) {
    for (const auto& [number, line] : file.lines)
      longest = std::max({longest, line.gpu_time, line.lost_time});
  }
  std::string html =
      R"(<section id="source"><h2>Source</h2><p class="note">GPU time is that of a line's kernels )"
      "and copies in the whole run. Lost time is its part of the budget in which the GPU did not "
      "compute. Memory is what it held at the peak.</p>\n";
  for (const ListedFile& file : files) {
    if (most_lines == 0) break;
    html += fmt::format(
        R"(<h3>{}</h3><div class="scroll" tabindex="0"><table><thead><tr><th class="number">GPU time)"
        R"(<th class="number">Lost time<th class="number">Memory<th class="number">Line<th>Source)"
        "</thead><tbody>\n",
        render::html_text(place_text({file.path}), 300));
    std::uint32_t last = file.lines.begin()->first;
    for (const auto& [number, line] : file.lines) {
      if (most_lines == 0) break;
      --most_lines;
      html += fmt::format(
          R"(<tr{}>{}{}<td class="number">{}</td><td class="number line">{}</td><td><code>{}</code>)",
          number > std::exchange(last, number) + 1 ? R"( class="apart")" : "",
          time_cell("work", line.gpu_time, longest), time_cell("lost", line.lost_time, longest),
          line.bytes_at_peak > 0 ? format_bytes(line.bytes_at_peak) : "", number,
          render::html_text(line.text, 200));
      for (const std::string& advice : line.advice)
        html += R"(<p class="warning">)" + render::html_text(advice, 1000) + "</p>";
      html += "</td></tr>\n";
    }
    html += "</tbody></table></div>\n";
  }
  return html + "</section>\n";
}

}  // namespace warpsight::views
