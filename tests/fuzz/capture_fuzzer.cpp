// Reads the input as any INPUT and, since checksums guard a capture's chunks, as a bare chunk too.
#include "capture/batch_codec.hpp"
#include "capture/capture_follower.hpp"
#include "findings/assessment.hpp"
#include "input/inputs.hpp"
#include "report/tally.hpp"
#include "scratch_file.hpp"
#include "views/report.hpp"

namespace {

using namespace warpsight;

void render(const findings::Assessment& report) {
  OutputFile out("/dev/null", false);
  render::write_text(views::report_page(report), out);
  views::describe_report(report, *render::json_document(out));
}

void read_as_file(std::string_view bytes) try {
  render(findings::assess(input::Inputs({scratch_file_with(bytes)})));
} catch (const Error&) {  // A refusal is ignored: it is a right answer.
}

void follow(std::string_view bytes) {
  model::Dictionary dictionary;
  report::Analysis totals(dictionary, report::Depth::figures);
  capture::CaptureFollower(scratch_file_with(bytes).parent_path(), std::nullopt, dictionary)
      .poll(totals.resolver, std::chrono::steady_clock::time_point::max());
}

void read_as_chunk(std::string_view bytes) try {
  model::Dictionary dictionary;
  model::Batch batch;
  capture::BatchDecoder(dictionary).decode_plain(bytes, batch);
  if (batch.size() > 2000) return;  // More rows reach no more code.
  report::Analysis analysis(dictionary, report::Depth::everything);
  analysis.resolver.begin_process({}, {});
  analysis.resolver.consume({}, batch);
  analysis.resolver.end_process({}, {.state = model::ProcessEnd::State::cut_short});
  render(findings::assess(analysis.tally.report()));
} catch (const capture::Malformed&) {  // A refusal is ignored: it is a right answer.
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  read_as_file({data, size});
  follow({data, size});
  read_as_chunk({data, size});
  return 0;
}
