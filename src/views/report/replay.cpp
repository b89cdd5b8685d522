// What the replayed steps show of overlap, and of why queued work waits.
#include "views/report/section.hpp"

namespace warpsight::views {
namespace {

using report::Overlap;

constexpr std::array<std::string_view, 3> sorts_of_work{"kernels", "collectives", "copies"};
/// Their names in JSON, and their words.
constexpr auto queue_reasons = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"event", "for events"},
    {"null_stream", "because of the null stream"},
    {"other_work", "for the work of other streams"},
    {"unknown", "for something that was not recorded"},
});

const Overlap* overlap_of(const Assessment& report) {
  return report.lead() != nullptr ? report.lead()->forecast.overlap() : nullptr;
}

}  // namespace

Page replay_page(const Assessment& report, const Layout&) {
  constexpr double least_share = 0.05;
  const Overlap* overlap = overlap_of(report);
  if (overlap == nullptr) return {};
  std::vector<std::string> sentences;
  if (overlap->most_beside_other() >= least_share) {
    std::vector<std::string> parts;
    for (std::size_t work = 0; work < sorts_of_work.size(); ++work) {
      if (const double running = overlap->running.at(work); running >= least_share)
        parts.push_back(fmt::format("{:.0f}% of the {}' time",
                                    100 * overlap->beside_other.at(work) / running,
                                    sorts_of_work.at(work)));
    }
    sentences.push_back(
        fmt::format("Other work ran during {}. The rows above have only what held the program up.",
                    join(parts, ", and ")));
  }
  double queued = 0;
  for (const double share : overlap->queued) queued += share;
  const auto most = std::ranges::max_element(overlap->queued);
  if (queued >= 4 * least_share) {
    sentences.push_back(fmt::format(
        "Of the time that work stood ready at the front of a stream, {:.0f}% was a wait {}.",
        100 * *most / queued,
        queue_reasons.at(static_cast<std::size_t>(most - overlap->queued.begin())).second));
  }
  return sentences.empty() ? Page() : Page{Paragraph{join(sentences, " ")}};
}

void describe_replay(const Assessment& report, Document& out) {
  const Overlap* overlap = overlap_of(report);
  if (overlap == nullptr) return out.field("replay", std::nullopt);
  out.object("replay", [&] {
    const auto [measured, replayed] = report.lead()->forecast.check();
    out.field("measured_ns", std::llround(measured));
    out.field("replayed_ns", std::llround(replayed));
    out.list("overlap", std::array<std::size_t, 3>{0, 1, 2}, [&](std::size_t work) {
      out.field("work", sorts_of_work.at(work));
      out.field("running_share", render::Exact{overlap->running.at(work)});
      out.field("overlapped_share", render::Exact{overlap->beside_other.at(work)});
    });
    out.list("queue_waits", std::array<std::size_t, 4>{0, 1, 2, 3}, [&](std::size_t reason) {
      out.field("reason", queue_reasons.at(reason).first);
      out.field("share", render::Exact{overlap->queued.at(reason)});
    });
  });
}

}  // namespace warpsight::views
