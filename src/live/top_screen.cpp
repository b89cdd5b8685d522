#include "live/top_screen.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/kernel_names.hpp"
#include "base/text.hpp"
#include "live/step_lines.hpp"
#include "render/page.hpp"
#include "views/estimates.hpp"

namespace warpsight::live {
namespace {

using render::cell;

constexpr std::size_t max_history = 512;
constexpr std::array graph_names{"Use", "SM", "Tensor", "Memory", "Power", "Temperature"};
constexpr std::array order_names{"recorded first", "GPU", "memory", "kernel time", "pid"};
constexpr std::array help_text{
    "Up, Down, k, j   select a process",
    "a                attach to the chosen process, and explain it",
    "s                sort the processes another way",
    "g                graph another reading",
    "h, ?             show or hide this help",
    "q                quit",
    "",
    "Use is the part of the time in which any kernel ran. SM and Tensor say how full",
    "the GPU was. Kernels are shown for programs started with `warpsight run`."};

std::string fitted(std::string_view text, std::size_t width) {
  const std::string cut = shorten(printable(text), width);
  return cut + std::string(width - display_width(cut), ' ');
}

// Unlike `shorten`, it drops the end, so that columns stay in line.
std::string clipped(std::string text, std::size_t width) {
  while (display_width(text) > width) {
    while ((static_cast<unsigned char>(text.back()) & 0xc0U) == 0x80) text.pop_back();
    text.pop_back();
  }
  return text;
}

std::string marked_time(std::uint64_t time, const report::Doubt& doubt) {
  if (time == 0 && doubt.untimed > 0) return "untimed";
  return (doubt.error() ? "~" : "") + format_time(time);
}

std::string percent_cell(std::optional<double> value) {
  return cell(value, [](double percent) { return fmt::format("{:.0f}%", percent); });
}

std::array<std::optional<double>, graph_names.size()> graphed_values(const GpuReading& gpu) {
  std::array<std::optional<double>, graph_names.size()> values{
      {{},
       gpu.activity ? gpu.activity->sm : std::nullopt,
       gpu.activity ? gpu.activity->tensor : std::nullopt,
       {},
       gpu.power,
       gpu.temperature}};
  if (gpu.utilization) values[0] = gpu.utilization->gpu;
  if (gpu.memory && gpu.memory->total > 0)
    values[3] =
        100 * static_cast<double>(gpu.memory->used) / static_cast<double>(gpu.memory->total);
  return values;
}

const char* throttle_cell(const GpuReading& gpu) {
  if (!gpu.clock_limits) return render::not_available;
  const auto has = [&](ClockLimit limit) {
    return std::count(gpu.clock_limits->begin(), gpu.clock_limits->end(), limit) > 0;
  };
  using enum ClockLimit;
  if (has(software_thermal) || has(hardware_thermal)) return "heat";
  if (has(hardware_slowdown) || has(power_brake)) return "brake";
  return has(power_cap) ? "power" : has(application_setting) ? "set" : "-";
}

std::vector<Line> job_lines(const FollowedCapture& job, const RankState& rank,
                            const report::DeviceRow* gpu, std::size_t columns) {
  const report::Report& report = rank.report;
  std::vector<Line> lines{
      {printable(fmt::format("Job {}{}{}{}", job.job_id,
                             rank.rank ? fmt::format(", rank {}", *rank.rank) : "",
                             rank.pids.empty()    ? ", finished"
                             : rank.range.empty() ? ""
                                                  : ", in ",
                             join(rank.range, " > "))),
       Line::heading}};
  if (report.sampling) lines.push_back({"It is sampled, so the GPU's times are estimates (~)."});
  if (job.state->hang) {
    for (std::string& line : hang_lines(*job.state->hang, columns))
      lines.push_back({std::move(line), Line::warning});
  }
  if (gpu != nullptr) {
    for (std::string& line : step_lines(rank, *gpu)) lines.push_back({std::move(line)});
    const DeviceMetrics& metrics = gpu->metrics;
    lines.push_back({fmt::format(
        "{} in {}, mean {}; peak memory {}; {} errors",
        count_of(metrics.kernel_executions, "kernel"),
        report.sampling ? views::estimate_text(metrics.total_kernel_time.count(), gpu->doubt)
                        : format_duration(metrics.total_kernel_time.count()),
        cell(metrics.avg_kernel_time, [](auto time) { return format_duration(time.count()); }),
        cell(metrics.peak_memory_usage, format_bytes), cell(metrics.error_count, format_count))});
    if (const auto memory = rank.memory_on(gpu->gpu);
        memory && (memory->reserved || memory->leak_per_step > 0)) {
      lines.push_back(
          {fmt::format("Allocated: {}. Reserved: {}.{}", format_bytes(memory->allocated),
                       cell(memory->reserved, format_bytes),
                       memory->leak_per_step > 0
                           ? fmt::format(" Leaking {} a step.", format_bytes(memory->leak_per_step))
                           : "")});
    }
    lines.push_back({fmt::format("To device: {}, {}. From device: {}, {}.",
                                 count_of(metrics.memory_transfers_to_device, "copy", "copies"),
                                 format_bytes(metrics.bytes_to_device),
                                 count_of(metrics.memory_transfers_from_device, "copy", "copies"),
                                 format_bytes(metrics.bytes_from_device))});
  }
  if (!report.errors.empty()) {
    const report::ErrorRow& error = report.errors.back();
    const std::size_t others = report.errors.size() - 1;
    lines.push_back({printable(fmt::format(
                         "{} from {}, {}{}", error.name, error.api, count_of(error.count, "time"),
                         others > 0 ? "; and " + count_of(others, "other error") : "")),
                     Line::warning});
  }
  std::vector<std::string_view> names;
  names.reserve(report.kernels.size());
  for (const auto& kernel : report.kernels) names.push_back(kernel.name);
  const std::vector<std::string> labels = distinct_labels(names);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const report::KernelRow& kernel = report.kernels[row];
    lines.push_back({fmt::format(
        "{:>9} {:>13} x  {}", marked_time(kernel.total, kernel.doubt), format_count(kernel.count),
        shorten(printable(labels[row]), std::max<std::size_t>(columns, 40) - 27))});
  }
  return lines;
}

void append(std::vector<Line>& lines, const std::vector<Line>& more, std::size_t most) {
  lines.insert(lines.end(), more.begin(),
               more.begin() + static_cast<std::ptrdiff_t>(std::min(more.size(), most)));
}

}  // namespace

void TopScreen::update(Latest latest, const std::vector<std::string>& messages) {
  for (const auto& gpu : latest.gpus) {
    History& history = histories_[gpu->index];
    if (std::exchange(history.time, gpu->time) != gpu->time)
      history.values.push_back(graphed_values(*gpu));
    if (history.values.size() > max_history) history.values.pop_front();
  }
  if (!messages.empty()) {
    message_ = printable(messages.back());
    message_until_ = Clock::now() + std::chrono::seconds(10);
  }
  latest_ = std::move(latest);
  list_processes();
}

void TopScreen::list_processes() {
  const auto chosen = selected_ < processes_.size() && moved_
                          ? std::optional(processes_[selected_].identity())
                          : std::nullopt;
  processes_.clear();
  for (const FollowedCapture& job : latest_.jobs) {
    for (const RankState& rank : job.state->ranks) {
      for (const report::DeviceRow& gpu : rank.report.devices) {
        processes_.push_back(
            {gpu.metrics.device_id,
             rank.pids.empty() ? std::nullopt : std::optional(rank.pids.front()),
             {},
             label_of(job.state->labels, "command").value_or(job.state->program.value_or("")) +
                 (rank.rank ? fmt::format(" rank {}", *rank.rank) : ""),
             &job,
             &rank,
             &gpu,
             {job.state->labels}});
      }
    }
  }
  const std::size_t recorded = processes_.size();
  for (const auto& gpu : latest_.gpus) {
    if (!gpu->processes) continue;
    for (const ProcessInfo& process : *gpu->processes) {
      const auto end = processes_.begin() + static_cast<std::ptrdiff_t>(recorded);
      const auto known = std::find_if(processes_.begin(), end, [&](const ProcessRow& row) {
        return row.figures->uuid == gpu->uuid &&
               std::count(row.rank->pids.begin(), row.rank->pids.end(), process.pid) > 0;
      });
      ProcessRow& row = known != end ? *known
                                     : processes_.emplace_back(ProcessRow{
                                           gpu->index, process.pid, {}, cell(process.name)});
      if (process.used_memory) row.memory = row.memory.value_or(0) + *process.used_memory;
      if (const auto share = gpu->share_of(process.pid)) row.share = row.share.value_or(0) + *share;
      if (gpu->uses.contains(process.pid)) row.use = gpu->uses.at(process.pid);
    }
  }
  const auto key = [this](const ProcessRow& row) {
    const std::array<std::int64_t, order_names.size()> keys{
        row.rank == nullptr ? 1
        : row.pid           ? 0
                            : 2,
        0, -static_cast<std::int64_t>(row.memory.value_or(0)),
        row.figures != nullptr ? -row.figures->metrics.total_kernel_time.count() : 1,
        row.pid.value_or(0)};
    return std::tuple(keys.at(order_), row.gpu, row.pid);
  };
  std::stable_sort(processes_.begin(), processes_.end(),
                   [&](auto& a, auto& b) { return key(a) < key(b); });
  const auto same = std::find_if(processes_.begin(), processes_.end(),
                                 [&](auto& row) { return row.identity() == chosen; });
  selected_ = same != processes_.end() ? same - processes_.begin() : 0;
}

bool TopScreen::press(char key) {
  if (key == 'j' && selected_ + 1 < processes_.size()) ++selected_;
  if (key == 'k' && selected_ > 0) --selected_;
  moved_ = moved_ || key == 'j' || key == 'k';
  if (key == 's') order_ = (order_ + 1) % order_names.size();
  if (key == 'g') graphed_ = (graphed_ + 1) % graph_names.size();
  helping_ = !helping_ && (key == 'h' || key == '?');
  return key != 'q' && key != 'Q';
}

std::string TopScreen::graph(unsigned gpu, std::size_t which, std::size_t width) const {
  constexpr std::array blocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto& values = histories_.at(gpu).values;
  double top = 100;  // Only power goes past it.
  for (const auto& value : values) top = std::max(top, value.at(which).value_or(0));
  std::string bars(width - std::min(width, values.size()), ' ');
  for (auto value = values.end() - static_cast<std::ptrdiff_t>(std::min(width, values.size()));
       value != values.end(); ++value) {
    const auto level =
        static_cast<std::size_t>(std::clamp(value->at(which).value_or(0) / top * 8, 0.0, 7.0));
    bars += !value->at(which) ? " "
            : unicode_        ? blocks.at(level)
                              : std::string(1, "_.:-=+*#"[level]);
  }
  return bars;
}

std::vector<Line> TopScreen::gpu_lines(std::size_t columns, bool with_graphs) const {
  if (!latest_.gpus_listed) return {{"The driver has not answered yet.", Line::warning}};
  if (latest_.gpus.empty()) return {};
  const std::size_t name_width = columns >= 100 ? 24 : 14;
  const auto row = [&](const auto&... cells) {
    return fmt::format(fmt::runtime("{:>3} {} {:>4} {:>4} {:>6} {:>12} {:>5} {:>4} {:<5}"),
                       cells...);
  };
  std::vector<Line> lines{{row("GPU", fitted("Name", name_width), "Use", "SM", "Tensor",
                               "Memory GiB", "Power", "Temp", "Limit"),
                           Line::heading}};
  const std::size_t graph_width = columns - std::min(columns, lines.front().text.size() + 1);
  if (with_graphs)
    lines.front().text +=
        fmt::format(" {:>{}}", graph_names.at(graphed_), std::max<std::size_t>(graph_width, 1));
  for (const auto& gpu : latest_.gpus) {
    const std::string name = cell(gpu->name);
    const auto age = Clock::now() - gpu->time;
    if (gpu->error || !gpu->answered || age > options_->stale_after()) {
      const std::string stuck = "no answer from the driver for " + format_duration(age.count());
      lines.push_back({fmt::format("{:>3} {}", gpu->index, printable(gpu->error.value_or(stuck))),
                       Line::warning});
      continue;
    }
    const auto values = graphed_values(*gpu);
    const auto gibibytes = [](const MemoryInfo& memory) {
      return fmt::format("{:.1f}/{:.0f}", static_cast<double>(memory.used) / (1 << 30),
                         static_cast<double>(memory.total) / (1 << 30));
    };
    lines.push_back(
        {row(gpu->index, fitted(name.substr(name.starts_with("NVIDIA ") ? 7 : 0), name_width),
             percent_cell(values[0]), percent_cell(values[1]), percent_cell(values[2]),
             cell(gpu->memory, gibibytes),
             cell(gpu->power, [](double watts) { return fmt::format("{:.0f}W", watts); }),
             cell(gpu->temperature, [](int degrees) { return fmt::format("{}C", degrees); }),
             throttle_cell(*gpu)) +
         (with_graphs ? " " + graph(gpu->index, graphed_, graph_width) : "")});
  }
  return lines;
}

std::vector<Line> TopScreen::history_lines(std::size_t columns) const {
  const unsigned gpu = selected_ < processes_.size() ? processes_[selected_].gpu.value_or(0) : 0;
  if (!histories_.contains(gpu) || columns < 20) return {};
  std::vector<Line> lines{{fmt::format("History of GPU {}", gpu), Line::heading}};
  for (std::size_t which = 0; which < graph_names.size(); ++which)
    lines.push_back(
        {fmt::format("{:<12}{}", graph_names.at(which), graph(gpu, which, columns - 12))});
  return lines;
}

std::vector<Line> TopScreen::process_lines(std::size_t rows, bool with_selection) const {
  constexpr const char* layout = "{:>3} {:>7} {:<8} {:>4} {:>4} {:>9} {:>11} {:>11} {:>6}  {}";
  const auto percent = [](std::optional<double> part) {
    return part ? fmt::format("{:.0f}%", *part * 100) : "";
  };
  std::vector<Line> lines{
      {fmt::format(layout, "GPU", "PID", "User", "CPU", "Use", "Memory", "Kernels", "Kernel time",
                   "Errors", fmt::format("Process ({})", processes_.size())),
       Line::heading}};
  const std::size_t first = with_selection && selected_ >= rows ? selected_ + 1 - rows : 0;
  for (std::size_t index = first; index < std::min(first + rows, processes_.size()); ++index) {
    const ProcessRow& row = processes_[index];
    const DeviceMetrics* metrics =
        row.figures != nullptr && !row.figures->sight.stands_by ? &row.figures->metrics : nullptr;
    lines.push_back(
        {fmt::format(
             layout, cell(row.gpu), row.pid ? std::to_string(*row.pid) : "ended",
             shorten(printable(label_of(row.use.labels, "user").value_or("")), 8),
             percent(row.use.cpu), percent(row.share), cell(row.memory, format_bytes),
             metrics != nullptr ? format_count(metrics->kernel_executions) : "",
             metrics != nullptr
                 ? marked_time(metrics->total_kernel_time.count(), row.figures->doubt)
                 : "",
             metrics != nullptr ? cell(metrics->error_count, format_count) : "",
             printable(row.rank != nullptr || row.use.command_line.empty() ? row.name
                                                                           : row.use.command_line)),
         with_selection && index == selected_ ? Line::selected : Line::plain});
  }
  return lines;
}

std::vector<Line> TopScreen::lines(ScreenSize size) const {
  std::vector<Line> lines;
  const auto room = [&] { return size.rows - std::min(size.rows, lines.size() + 1); };
  if (helping_) {
    for (const char* text : help_text) lines.push_back({text});
  } else {
    lines = gpu_lines(size.columns, true);
    if (room() >= 21) append(lines, history_lines(size.columns), room());
    const ProcessRow* chosen = selected_ < processes_.size() ? &processes_[selected_] : nullptr;
    const bool recorded = chosen != nullptr && chosen->rank != nullptr;
    append(lines, process_lines(std::max<std::size_t>(recorded ? room() / 3 : room(), 2) - 1, true),
           room());
    if (recorded)
      append(lines, job_lines(*chosen->job, *chosen->rank, chosen->figures, size.columns), room());
  }
  lines.resize(size.rows - 1);
  if (Clock::now() - latest_.jobs_time > options_->stale_after()) {
    lines.push_back(
        {"Reading the captures is stuck, so the jobs' figures are old.", Line::warning});
  } else if (Clock::now() < message_until_) {
    lines.push_back({message_, Line::warning});
  } else {
    lines.push_back(
        {fmt::format("q quit   h help   Up/Down select   a attach   g graph   s sort: {}",
                     order_names.at(order_)),
         Line::faint});
  }
  for (Line& line : lines) line.text = clipped(line.text.substr(0, 8 * size.columns), size.columns);
  return lines;
}

std::vector<Line> TopScreen::snapshot() const {
  constexpr std::size_t lines_per_job = 12;
  std::vector<Line> lines = gpu_lines(render::page_width, false);
  if (!lines.empty()) lines.emplace_back();
  append(lines, process_lines(processes_.size(), false), processes_.size() + 1);
  for (const ProcessRow& row : processes_) {
    if (row.rank == nullptr) continue;
    lines.emplace_back();
    append(lines, job_lines(*row.job, *row.rank, row.figures, render::page_width), lines_per_job);
  }
  return lines;
}

}  // namespace warpsight::live
