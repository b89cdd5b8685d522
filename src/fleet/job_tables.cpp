#include "fleet/job_tables.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/host.hpp"
#include "base/text.hpp"
#include "findings/assessment.hpp"
#include "input/inputs.hpp"
#include "views/gaps.hpp"
#include "views/report.hpp"

namespace warpsight::fleet {
namespace {

using findings::Assessment;
using Take = std::function<void(const Schema&, Row)>;

enum TableNumber : std::uint8_t { jobs, waste, steps, budgets, lines, findings_table };

// A text's name has a $ before it.
Schema schema(const char* name, std::string_view fields) {
  Schema made{name, {{"path", true}}};
  for (const std::string_view field : split(fields, ' ')) {
    const bool is_text = field.starts_with('$');
    made.fields.push_back({std::string(field.substr(is_text ? 1 : 0)), is_text});
  }
  return made;
}

Value to_value(std::integral auto number) { return static_cast<std::int64_t>(number); }
Value to_value(std::chrono::nanoseconds time) { return time.count(); }
Value to_value(std::string_view text) { return text.empty() ? Value() : Value(text); }
template <class Inner>
Value to_value(const std::optional<Inner>& value) {
  return value ? to_value(*value) : Value();
}

class JobRows {
 public:
  JobRows(const std::filesystem::path& capture, const Take& take) : path_(capture), take_(&take) {
    struct stat status{};
    if (stat(capture.c_str(), &status) != 0) return;
    owner_ = user_name(status.st_uid);
    written_ = status.st_mtim.tv_sec * 1'000'000'000;
  }

  void add_unread(const std::string& problem) {
    const bool may_read = access(path_.c_str(), R_OK | X_OK) == 0;
    std::vector<Value> row(jobs_schema().fields.size());
    const auto set = [&](const char* field, Value value) {
      row[jobs_schema().index_of(field)] = value;
    };
    set("path", path_);
    set("user", to_value(owner_));
    set("start_ns", written_);
    set("status", may_read ? "damaged" : "private");
    set("problem", problem);
    (*take_)(jobs_schema(), row);
  }

  void add_all(const Assessment& report) {
    const std::map<Cause, std::uint64_t> wasted = waste_of(report);
    add_job(report, wasted);
    for (const auto& [cause, time] : wasted) add(waste, to_string(cause), time);
    for (const report::DeviceRow& gpu : report.devices) {
      for (const report::KindRow& kind : gpu.kinds) {
        const report::Steps& times = *kind.budget.steps;
        add(steps, gpu.metrics.device_id, kind.rank, kind.name, kind.place.file, kind.place.line,
            times.count, times.total_ns, times.mean_ns, times.median_ns, times.p99_ns);
      }
    }
    for (const report::BudgetRow& row : report.budget_rows()) {
      add(budgets, row.device_id, row.rank, to_string(row.cause), row.place.file, row.place.line,
          row.place.function, row.time_ns);
    }
    for (const report::LineRow& row : report.lines) {
      add(lines, row.file, row.line, row.function, row.kernel_executions, row.total_kernel_time,
          row.copy_time);
    }
    for (const findings::Finding& one : report.findings) {
      add(findings_table, one.rule, one.device_id, one.rank, one.place.file, one.place.line,
          one.place.function, one.time_at_stake, views::message_of(one));
    }
  }

 private:
  // Where --keep has deleted the earlier part, the kept part stands for it.
  static std::map<Cause, std::uint64_t> waste_of(const Assessment& report) {
    const std::int64_t kept = report.run.duration - report.run.window_start.value_or(0);
    const double scale =
        kept > 0 ? static_cast<double>(report.run.duration) / static_cast<double>(kept) : 1;
    std::map<Cause, std::uint64_t> times;
    for (const report::BudgetRow& row : report.budget_rows()) {
      if (report::is_waste(row.cause)) times[row.cause] += row.time_ns;
    }
    for (auto& [cause, time] : times)
      time = static_cast<std::uint64_t>(static_cast<double>(time) * scale);
    return times;
  }

  static const char* status_of(const Assessment& report) {
    if (report.run.is_running) return "running";
    if (std::ranges::any_of(report.coverage.gaps, [](auto& gap) { return !gap.file.empty(); }))
      return "damaged";
    return report.coverage.complete() ? "finished" : "incomplete";
  }

  void add_job(const Assessment& report, const std::map<Cause, std::uint64_t>& wasted) {
    const resolve::Run& run = report.run;
    const auto label = [&](const char* name) { return label_of(run.labels, name); };
    std::uint64_t wasted_time = 0;
    for (const auto& [cause, time] : wasted) wasted_time += time;
    const report::Steps* main = report.run_steps();
    const auto of_steps = [&](auto member) {
      return main != nullptr ? std::optional(main->*member) : std::nullopt;
    };
    const findings::Finding none;
    const auto largest = std::ranges::max_element(
        report.findings, {}, [](const auto& finding) { return finding.time_at_stake.value_or(0); });
    const findings::Finding& finding = largest == report.findings.end() ? none : *largest;
    const auto gpus = static_cast<std::int64_t>(report.devices.size());
    add(jobs, label("command") ? label("command") : run.program, label("user").value_or(owner_),
        label("account"), label("slurm_job"), label("pod"), label("namespace"), run.job_id,
        std::string_view(status_of(report)),
        report.coverage.complete() ? "" : join(views::reasons(report.coverage), "; "),
        run.exit_status, run.start, run.duration, gpus, of_steps(&report::Steps::count),
        of_steps(&report::Steps::mean_ns), of_steps(&report::Steps::startup_ns),
        gpus * run.duration, wasted_time, finding.rule, finding.place.file, finding.place.line);
  }

  template <class... Cells>
  void add(TableNumber table, const Cells&... cells) {
    const std::array<Value, 1 + sizeof...(cells)> row{Value(path_), to_value(cells)...};
    (*take_)(job_schemas()[table], row);
  }

  std::string path_;
  std::string owner_;
  std::int64_t written_ = 0;
  const Take* take_;
};

}  // namespace

std::size_t Schema::index_of(std::string_view field) const {
  return std::ranges::find(fields, field, &Field::name) - fields.begin();
}

const std::vector<Schema>& job_schemas() {
  static const std::vector<Schema> schemas{
      schema("jobs",
             "$command $user $account $slurm_job $pod $namespace $job_id $status $problem "
             "exit_status start_ns duration_ns gpus steps step_time_ns startup_ns gpu_time_ns "
             "wasted_time_ns $rule $file line"),
      schema("waste", "$cause wasted_time_ns"),
      schema("steps", "device_id rank $name $file line count total_ns mean_ns median_ns p99_ns"),
      schema("budgets", "device_id rank $cause $file line $function time_ns"),
      schema("lines", "$file line $function kernel_executions total_kernel_time_ns copy_time_ns"),
      schema("findings", "$rule device_id rank $file line $function time_at_stake_ns $message")};
  return schemas;
}

const Schema& jobs_schema() { return job_schemas()[jobs]; }
const Schema& waste_schema() { return job_schemas()[waste]; }

void read_job(const std::filesystem::path& capture, const Take& take) {
  JobRows rows(capture, take);
  std::optional<Assessment> report;
  try {
    report = findings::assess(input::Inputs({capture}));
  } catch (const std::exception& error) {
    return rows.add_unread(error.what());
  }
  rows.add_all(*report);
}

}  // namespace warpsight::fleet
