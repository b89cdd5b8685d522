#include "views/stacks.hpp"

#include <ranges>

#include "findings/hang_finding.hpp"
#include "views/gaps.hpp"
#include "views/report/section.hpp"

namespace warpsight::views {
namespace {

using report::Whereabouts;
using Alike = std::vector<const Whereabouts*>;

std::vector<Alike> groups_of(const report::Report& report) {
  Alike shown = report::current_processes(report.whereabouts);
  // Beside ranks, these are their launcher and their workers.
  const bool has_ranks = !shown.empty() && shown.front()->rank;
  for (const Whereabouts& one : report.whereabouts) {
    if (has_ranks && !one.rank && one.fate.kind == resolve::Fate::running) shown.push_back(&one);
  }
  if (shown.empty()) {
    for (const Whereabouts& one : report.whereabouts) shown.push_back(&one);
  }
  std::map<std::tuple<std::string, std::optional<report::CollectiveCall>, std::vector<Place>>,
           Alike>
      by_place;
  for (const Whereabouts* one : shown) {
    by_place[{status_text(one->fate, one->is_stopped), one->waits_on_host,
              one->threads.empty() ? std::vector<Place>() : one->threads.front().stack}]
        .push_back(one);
  }
  std::vector<Alike> groups;
  groups.reserve(by_place.size());
  for (auto& [place, group] : by_place) groups.push_back(std::move(group));
  std::ranges::sort(groups, {}, [](const Alike& group) {
    return std::tuple(!group.front()->rank, group.size(), group.front()->rank, group.front()->pid);
  });
  return groups;
}

std::vector<std::int64_t> ranks_in(const Alike& group) {
  std::vector<std::int64_t> ranks;
  for (const Whereabouts* one : group) {
    if (one->rank) ranks.push_back(*one->rank);
  }
  return ranks;
}

std::string group_heading(const Alike& group) {
  const Whereabouts& first = *group.front();
  std::string text = first.rank          ? name_ranks(ranks_in(group))
                     : group.size() == 1 ? fmt::format("process {}", first.pid)
                                         : count_of(group.size(), "", "processes");
  if (group.size() == 1 && !first.host.empty()) text += " on " + first.host;
  text += ": " + status_text(first.fate, first.is_stopped);
  if (first.waits_on_host) text += ", in " + collective_text(*first.waits_on_host);
  if (first.silence >= 1'000'000'000)
    text += ", with no new work for " + format_time(*first.silence);
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

// What lies outside the program's own line is seldom of interest, and can be long.
std::vector<std::string> frames_of(const Whereabouts::Thread& thread) {
  constexpr std::size_t most_frames = 24;
  std::vector<std::string> frames;
  for (const Place& place : thread.stack) {
    const bool is_own = place == thread.place;
    if (frames.size() >= most_frames && !is_own) continue;
    // A place with no line has its function in it already.
    const bool names_function = place.file && !place.line;
    frames.push_back(place_cell(place) + (names_function ? "" : " in " + cell(place.function)) +
                     (is_own ? "  <--" : ""));
  }
  if (frames.size() < thread.stack.size())
    frames.push_back(count_of(thread.stack.size() - frames.size(), "more frame"));
  return frames;
}

// Any other hang is told from a long step only by the steps, which `stacks` does not look for.
std::optional<report::Hang> hang_of(const report::Report& report) {
  auto hang = report::find_hang(report.whereabouts, nullptr);
  using enum report::Hang::Kind;
  return hang && (hang->kind == stopped || hang->kind == lock || hang->kind == gil) ? hang
                                                                                    : std::nullopt;
}

std::string wait_text(const Whereabouts::Thread& thread, const resolve::Fate& fate) {
  constexpr auto words = std::to_array<std::string_view>(
      {"", "running", "waiting for the GIL", "waiting for a lock", "waiting", "waiting for I/O",
       "sleeping", "blocked", "blocked"});
  std::string text = fate.kind == resolve::Fate::running ? "is " : "was ";
  text += words.at(model::index_of(thread.wait));
  if (thread.holds_gil) text += ", with the GIL";
  if (thread.age >= 1'000'000'000) text += ", here for " + format_time(*thread.age);
  return text;
}

// Threads with the same stack and wait are shown once, and the most telling first.
void add_other_threads(const Alike& group, std::size_t top, Page& page) {
  using Threads = std::vector<const Whereabouts::Thread*>;
  std::map<std::pair<model::Wait, std::vector<Place>>, Threads> alike;
  for (const Whereabouts::Thread& thread : std::span(group.front()->threads).subspan(1))
    alike[{thread.wait, thread.stack}].push_back(&thread);
  for (const auto& [key, threads] : alike | std::views::take(top)) {
    const Whereabouts::Thread& first = *threads.front();
    std::string text = fmt::format("Its thread {}", first.id);
    if (first.name) text += fmt::format(" ({})", printable(*first.name));
    if (threads.size() > 1)
      text += fmt::format(", like {} more,", format_count(threads.size() - 1));
    if (group.size() > 1)
      text += text.ends_with(',') ? " in the first of them," : ", in the first of them,";
    text += first.wait != model::Wait::unknown ? " " + wait_text(first, group.front()->fate)
            : first.backward                   ? " was last in the backward pass of"
                                               : " was last at";
    page.emplace_back(Paragraph{text + ":", Paragraph::plain, frames_of(first)});
  }
  if (alike.size() > top) page.emplace_back(Paragraph{more_rows(alike.size(), top)});
}

}  // namespace

Page stacks_page(const report::Report& report, std::size_t top) {
  const std::vector<Alike> groups = groups_of(report);
  if (groups.empty())
    return {Paragraph{"No process has launched anything yet.", Paragraph::warning}};
  Page page;
  if (const auto hang = hang_of(report))
    page.emplace_back(Paragraph{message_of(findings::finding_of(*hang)), Paragraph::warning});
  for (const Alike& group : std::span(groups).first(std::min(top, groups.size()))) {
    const auto& threads = group.front()->threads;
    std::string heading = group_heading(group);
    if (!threads.empty() && threads.front().wait != model::Wait::unknown) {
      heading +=
          fmt::format(". {} {}", printable(threads.front().name.value_or("Its first thread")),
                      wait_text(threads.front(), group.front()->fate));
    }
    page.emplace_back(Paragraph{heading, Paragraph::title,
                                threads.empty() ? std::vector<std::string>{"no stack was recorded"}
                                                : frames_of(threads.front())});
    if (!threads.empty()) add_other_threads(group, top, page);
  }
  if (groups.size() > top) page.emplace_back(Paragraph{more_rows(groups.size(), top)});
  return page;
}

void describe_stacks(const report::Report& report, Document& out) {
  const auto hang = hang_of(report);
  out.field("hang", hang ? std::optional(message_of(findings::finding_of(*hang))) : std::nullopt);
  out.list("groups", groups_of(report), [&](const Alike& group) {
    const Whereabouts& first = *group.front();
    std::vector<std::uint32_t> pids;
    for (const Whereabouts* one : group) pids.push_back(one->pid);
    out.field("ranks", ranks_in(group));
    out.field("pids", pids);
    out.field("status", status_text(first.fate, first.is_stopped));
    out.field("silence_ns", first.silence);
    out.field("collective",
              first.waits_on_host ? std::optional(first.waits_on_host->name) : std::nullopt);
    describe_place(out, first.threads.empty() ? Place() : first.threads.front().place);
    out.list("threads", first.threads, [&](const Whereabouts::Thread& thread) {
      out.field("thread_id", thread.id);
      out.field("name", thread.name);
      out.field("state", thread.wait != model::Wait::unknown ? std::optional(name_of(thread.wait))
                                                             : std::nullopt);
      out.field("holds_gil", thread.holds_gil);
      out.field("age_ns", thread.age);
      out.list("stack", thread.stack, [&](const Place& place) { describe_place(out, place); });
    });
  });
}

}  // namespace warpsight::views
