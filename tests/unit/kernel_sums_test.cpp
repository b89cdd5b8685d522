#include "report/kernel_sums.hpp"

#include "support.hpp"

namespace warpsight::test {
namespace {

using report::KernelSums;

struct SummedKernels {
  void run(const resolve::Process& process, std::uint32_t gpu, std::uint32_t site,
           std::int64_t duration) {
    model::Kernel record;
    record.start = 1;
    record.duration = duration;
    const resolve::Cause launch{.site = model::SiteId{site}};
    sums.take(
        {.process = &process, .kernels = {{{&record, resolve::GpuId{gpu}, launch}, &function}}});
  }

  model::Dictionary dictionary;
  resolve::Function function{.name = "kernel"};
  KernelSums sums{dictionary};
};

RC_GTEST_PROP(KernelSums, EachGroupingHasEveryKernelOnceWheneverProcessesEnd, ()) {
  SummedKernels job;
  std::array<resolve::Process, 3> processes;
  for (std::uint32_t id = 0; id < processes.size(); ++id)
    processes.at(id).id = model::ProcessId{id};
  // Each is a count, a count of those that were timed, and their time.
  using Figures = std::array<std::uint64_t, 3>;
  std::map<std::uint32_t, Figures> by_process, by_gpu, by_site;
  for (int left = *rc::gen::inRange(0, 100); left > 0; --left) {
    const auto pick = [] { return *rc::gen::inRange(0U, 3U); };
    const std::uint32_t process = pick(), gpu = pick(), site = pick(), time = pick();
    job.run(processes.at(process), gpu, site, time > 0 ? time : model::no_value);
    for (Figures* sum : {&by_process[process], &by_gpu[gpu], &by_site[site]})
      *sum = {(*sum)[0] + 1, (*sum)[1] + (time > 0 ? 1 : 0), (*sum)[2] + time};
    if (*rc::gen::inRange(0, 10) == 0) job.sums.end_process(processes.at(pick()));
  }
  const auto figures = [](const model::KernelTotal& total) {
    return Figures{total.count, total.timed, total.time};
  };
  std::map<model::SiteId, model::KernelTotal> sites;
  job.sums.for_each_site([&](const auto& key, const auto& total) { sites[key.site].add(total); });
  for (std::uint32_t id = 0; id < 3; ++id) {
    RC_ASSERT(figures(job.sums.of_process(model::ProcessId{id})) == by_process[id]);
    RC_ASSERT(figures(job.sums.by_gpu()[resolve::GpuId{id}]) == by_gpu[id]);
    RC_ASSERT(figures(sites[model::SiteId{id}]) == by_site[id]);
  }
}

TEST(KernelSums, RowsDoNotGrowWithProcessesTimesSites) {
  constexpr std::uint32_t sites = KernelSums::max_rows_per_process + 1;
  SummedKernels job;
  resolve::Process process;
  for (std::uint32_t id = 0; id < 3; ++id) {
    process.id = model::ProcessId{id};
    for (std::uint32_t site = 0; site < sites; ++site) job.run(process, id, site, 5);
    EXPECT_EQ(job.sums.of_process(process.id).count, sites);
  }
  std::size_t rows = 0;
  job.sums.for_each_site([&](const auto&, const auto&) { ++rows; });
  EXPECT_EQ(rows, sites);
}

}  // namespace
}  // namespace warpsight::test
