// Results cross as the command's own JSON, so that both have one set of keys.
#include "api/check_options.hpp"
#include "api/recorder_source.hpp"
#include "bindings.hpp"
#include "driver/contexts.hpp"
#include "export/event_tables.hpp"
#include "findings/assessment.hpp"
#include "input/inputs.hpp"
#include "views/check.hpp"
#include "views/html_report.hpp"
#include "views/report.hpp"
#include "views/which.hpp"

namespace warpsight::python {
namespace {

using Paths = std::vector<std::filesystem::path>;
using StampFields = std::tuple<std::uint64_t, std::int64_t, std::optional<std::uint64_t>>;

struct SourceHandle {
  std::shared_ptr<const model::Source> source;
  report::OwnCode own;
};

// Only `close` ends it. The collector could run on another thread, and would pop that one's range.
struct OpenRange {
  Range* range;
};

template <class Describe>
std::string as_json(const Describe& describe) {
  std::string text;
  OutputFile out = OutputFile::in_memory(text);
  const auto document = render::json_document(out);
  describe(*document);
  document->finish();
  out.commit();
  return text;
}

std::string as_page(const findings::Assessment& report, bool markdown) {
  std::string text;
  OutputFile out = OutputFile::in_memory(text);
  (markdown ? render::write_markdown : render::write_text)(views::report_page(report), out);
  out.commit();
  return text;
}

std::string which_as_json(const SourceHandle& handle, which::Question question,
                          std::optional<std::uint32_t> pid) {
  const which::Answer answer =
      which::answer(*handle.source, std::move(question), {pid}, handle.own);
  return as_json([&](render::Document& document) { views::describe_which(answer, document); });
}

void bind_source(nb::module_& module) {
  using Pid = std::optional<std::uint32_t>;
  const auto pid = nb::arg("pid").none();
  nb::class_<SourceHandle>(module, "Source")
      .def_static(
          "open",
          [](const Paths& paths, const std::vector<std::string>& own,
             const std::vector<std::string>& skipped) {
            return SourceHandle{std::make_shared<input::Inputs>(
                                    paths, [](std::optional<double>) { answer_signals(); }),
                                {own, skipped}};
          },
          WithoutGil())
      .def(
          "analyse",
          [](const SourceHandle& self) { return findings::assess(*self.source, self.own); },
          WithoutGil())
      .def(
          "html",
          [](const SourceHandle& self) {
            std::string text;
            OutputFile out = OutputFile::in_memory(text);
            views::write_html_report(views::read_to_draw(*self.source, self.own), out);
            out.commit();
            return text;
          },
          WithoutGil())
      .def(
          "which_id",
          [](const SourceHandle& self, std::uint64_t id, bool correlation, Pid only) {
            return which_as_json(
                self, correlation ? which::Question(CorrelationId(id)) : GridId(id), only);
          },
          nb::arg("id"), nb::arg("correlation"), pid, WithoutGil())
      .def(
          "which_file",
          [](const SourceHandle& self, const std::filesystem::path& path, Pid only) {
            InputFile file(path);
            return which_as_json(self, which::read_stamps(file, path), only);
          },
          nb::arg("path"), pid, WithoutGil())
      .def(
          "which_stamps",
          [](const SourceHandle& self, const std::vector<StampFields>& stamps, Pid only) {
            std::vector<which::StampLine> lines;
            lines.reserve(stamps.size());
            for (const auto& [grid_id, time, tag] : stamps)
              lines.push_back({grid_id,
                               std::clamp<std::int64_t>(time, 0, model::end_of_time / 2),
                               tag,
                               {},
                               lines.size() + 1});
            return which_as_json(self, std::move(lines), only);
          },
          nb::arg("stamps"), pid, WithoutGil())
      .def("stream", [](const SourceHandle& self, std::size_t table) {
        return arrow_stream(self.source, self.own, table);
      });
  module.def("table_names", [] {
    std::vector<std::string> names;
    for (const exports::EventTable& table : exports::event_tables()) names.push_back(table.name);
    return names;
  });
}

std::string check_as_json(const Paths& paths, const std::vector<std::string>& targets,
                          const std::optional<std::string>& driver) {
  CheckOptions options = api::check_options(
      targets, driver, [](const std::string& problem) { throw Error(ErrorKind::driver, problem); });
  options.progress = [](const std::string&, std::uint64_t) { answer_signals(); };
  const CheckResult result = check(paths, options);
  return as_json(
      [&](render::Document& document) { views::describe_check(result, options, document); });
}

}  // namespace

void bind_traces(nb::module_& module) {
  nb::class_<findings::Assessment>(module, "Report")
      .def(
          "json",
          [](const findings::Assessment& report) {
            return as_json(
                [&](render::Document& document) { views::describe_report(report, document); });
          },
          WithoutGil())
      .def("page", as_page, WithoutGil());
  bind_source(module);
  nb::class_<Recorder>(module, "Recorder")
      .def_static(
          "start", [] { return std::make_shared<Recorder>(); }, WithoutGil())
      .def("stop", &Recorder::stop, WithoutGil())
      .def("save", &Recorder::save, WithoutGil())
      .def(
          "analyse",
          [](const std::shared_ptr<Recorder>& self) {
            return findings::assess(RecorderSource(self).report(report::Depth::everything));
          },
          WithoutGil())
      .def(
          "figures",
          [](const std::shared_ptr<Recorder>& self) {
            return findings::Assessment{RecorderSource(self).report(report::Depth::figures), {}};
          },
          WithoutGil())
      .def("source", [](const std::shared_ptr<Recorder>& self) {
        return SourceHandle{std::make_shared<RecorderSource>(self), {}};
      });
  nb::class_<OpenRange>(module, "Range")
      .def("__init__",
           [](OpenRange* self, std::string_view name) { new (self) OpenRange{new Range(name)}; })
      .def("close", [](OpenRange& self) { delete std::exchange(self.range, nullptr); });
  module.def("synchronize", driver::synchronize_primary_contexts, WithoutGil());
  module.def("check", check_as_json, nb::arg("paths"), nb::arg("targets"), nb::arg("driver").none(),
             WithoutGil());
}

}  // namespace warpsight::python
