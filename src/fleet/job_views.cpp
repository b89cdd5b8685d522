#include "fleet/job_views.hpp"

#include <fmt/format.h>

#include "views/places.hpp"

namespace warpsight::fleet {
namespace {

using render::Column;
using render::Paragraph;
using render::Table;

std::string text_of(const Value& value) {
  const auto* text = std::get_if<std::string_view>(&value);
  return text != nullptr ? std::string(*text) : "";
}

std::int64_t number_of(const Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? *number : 0;
}

// A cluster's time is counted in hours.
std::string long_time(std::int64_t time) {
  constexpr std::int64_t hour = 3'600'000'000'000;
  return time < hour ? format_duration(time)
                     : fmt::format("{:.1f} h", static_cast<double>(time) / hour);
}

std::string time_cell(const Value& value) {
  return value == Value() ? render::not_available : long_time(number_of(value));
}

std::string share_cell(std::int64_t part, std::int64_t whole) {
  if (whole == 0) return "";
  return fmt::format("{:.0f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

struct JobRow {
  Row row;
  const Value& operator[](const char* field) const { return row[jobs_schema().index_of(field)]; }
};

std::vector<std::string> cells_of(JobRow job) {
  std::string finding = text_of(job["rule"]);
  if (job["file"] != Value()) {
    Place place{text_of(job["file"])};
    if (job["line"] != Value()) place.line = number_of(job["line"]);
    finding += " at " + views::short_place(place);
  }
  if (job["status"] != Value("finished"))
    finding = fmt::format("({}) {}", text_of(job["status"]), finding);
  const std::filesystem::path name = std::filesystem::path(text_of(job["path"])).filename();
  return {time_cell(job["wasted_time_ns"]),
          time_cell(job["gpu_time_ns"]),
          time_cell(job["step_time_ns"]),
          text_of(job["user"]),
          name.extension() == ".warpsight" ? name.stem() : name,
          finding};
}

void describe_row(const std::vector<std::string>& keys, Row row, render::Document& out) {
  out.object({}, [&] {
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const auto* text = std::get_if<std::string_view>(&row[index]);
      const auto* number = std::get_if<std::int64_t>(&row[index]);
      text != nullptr
          ? out.field(keys[index], *text)
          : out.field(keys[index], number != nullptr ? std::optional(*number) : std::nullopt);
    }
  });
}

}  // namespace

render::Page jobs_page(JobList& jobs, std::size_t top) {
  Table by_job{.columns = {{"Wasted"},
                           {"GPU time"},
                           {"Step"},
                           {"User", Column::name},
                           {"Job", Column::name, 20},
                           {"Largest finding", Column::name, 36}}};
  Paragraph damaged{"", Paragraph::warning};
  std::int64_t gpu_time = 0, wasted = 0;
  std::size_t count = 0, private_count = 0, damaged_count = 0;
  jobs.for_each_job([&](Row row) {
    const JobRow job{row};
    if (job["status"] == Value("private")) return void(++private_count);
    gpu_time += number_of(job["gpu_time_ns"]);
    wasted += number_of(job["wasted_time_ns"]);
    if (++count <= top) by_job.rows.push_back(cells_of(job));
    if (job["status"] == Value("damaged") && ++damaged_count <= top)
      damaged.items.push_back(text_of(job["path"]) + ": " + text_of(job["problem"]));
  });
  by_job.footnote = render::more_rows(count, top);
  damaged.text = count_of(damaged_count, "capture is", "captures are") + " damaged.";

  Table by_cause{.columns = {{"Cause", Column::text}, {"Jobs"}, {"Wasted"}, {"Of all waste"}}};
  jobs.for_each_cause([&](Row row) {
    by_cause.rows.push_back({text_of(row[0]), format_count(number_of(row[1])), time_cell(row[2]),
                             share_cell(number_of(row[2]), wasted)});
  });
  Table by_user{
      .columns = {{"User", Column::name}, {"Jobs"}, {"GPU time"}, {"Wasted"}, {"Of their time"}}};
  std::size_t users = 0;
  jobs.for_each_user([&](Row row) {
    if (++users > top) return;
    by_user.rows.push_back({text_of(row[0]), format_count(number_of(row[1])), time_cell(row[2]),
                            time_cell(row[3]), share_cell(number_of(row[3]), number_of(row[2]))});
  });
  by_user.footnote = render::more_rows(users, top);

  const std::string total =
      fmt::format("{} held GPUs for {}, of which {} was wasted.", count_of(count, "job"),
                  long_time(gpu_time), long_time(wasted));
  render::Page page{Paragraph{total, Paragraph::title}, by_job, by_user, by_cause};
  if (damaged_count > 0) page.emplace_back(damaged);
  if (private_count > 0) {
    page.emplace_back(Paragraph{count_of(private_count, "capture is", "captures are") +
                                " private to another user, and left out."});
  }
  return page;
}

void describe_jobs(JobList& jobs, render::Document& out) {
  std::vector<std::string> keys;
  for (const Field& field : jobs_schema().fields) keys.push_back(field.name);
  const auto describe = [&](Row row) { describe_row(keys, row, out); };
  out.values("jobs", [&] { jobs.for_each_job(describe); });
  keys = {"user", "jobs", "gpu_time_ns", "wasted_time_ns"};
  out.values("users", [&] { jobs.for_each_user(describe); });
  keys = {"cause", "jobs", "wasted_time_ns"};
  out.values("causes", [&] { jobs.for_each_cause(describe); });
}

}  // namespace warpsight::fleet
