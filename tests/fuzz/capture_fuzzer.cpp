// Reads the input as any INPUT and, since checksums guard a capture's chunks, as a bare chunk too.
#include "analysis/aggregator.hpp"
#include "input/inputs.hpp"
#include "output/report.hpp"
#include "scratch_file.hpp"
#include "trace/batch_codec.hpp"
#include "trace/capture_follower.hpp"

namespace {

using namespace warpsight;

void render(const analysis::Report& report) {
  OutputFile out("/dev/null", false);
  output::write_text(output::report_page(report, output::default_top_rows), out);
  output::describe_report(report, *output::json_document(out));
}

void read_as_file(std::string_view bytes) try {
  render(analysis::analyse(input::Inputs({scratch_file_with(bytes)})));
} catch (const Error&) {  // A refusal is ignored: it is a right answer.
}

void follow(std::string_view bytes) {
  trace::Dictionary dictionary;
  analysis::Aggregator totals(dictionary, analysis::Aggregator::Depth::figures);
  trace::CaptureFollower(scratch_file_with(bytes).parent_path(), std::nullopt, dictionary)
      .poll(totals, std::chrono::steady_clock::time_point::max());
}

void read_as_chunk(std::string_view bytes) try {
  trace::Dictionary dictionary;
  trace::Batch batch;
  trace::BatchDecoder(dictionary).decode_plain(bytes, batch);
  if (batch.size() > 2000) return;  // More rows reach no more code.
  analysis::Aggregator aggregator(dictionary, analysis::Aggregator::Depth::with_findings);
  aggregator.begin_process({}, {});
  aggregator.consume({}, batch);
  aggregator.end_process({}, {.state = trace::ProcessEnd::State::cut_short});
  render(aggregator.report());
} catch (const trace::Malformed&) {  // A refusal is ignored: it is a right answer.
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  read_as_file({data, size});
  follow({data, size});
  read_as_chunk({data, size});
  return 0;
}
