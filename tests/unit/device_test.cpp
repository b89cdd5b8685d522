#include "warpsight/device.hpp"

#include <future>

#include "../fakes/program_api.hpp"
#include "support.hpp"
#include "warpsight/memory.hpp"

namespace warpsight::test {
namespace {

static_assert(!std::is_convertible_v<CudaOrdinal, NvmlIndex> &&
              !std::is_constructible_v<Device, int>);
static_assert(CudaMemoryInfo{.free = 5, .total = 3}.used() == 0);
static_assert(CudaMemoryInfo{}.usage_percent() == 0);

TEST(Device, EveryKindOfIdFindsTheSameGpu) {
  const Device gpu(NvmlIndex(1));
  EXPECT_EQ(gpu.uuid(), "a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1");
  EXPECT_EQ(Device(Uuid(gpu.prefixed_uuid())), gpu);
  EXPECT_EQ(Device(PciBusId("1b:00.0")).handle(), gpu.handle());
  EXPECT_EQ(Device(CudaOrdinal(1)), gpu);
  EXPECT_EQ(gpu.cuda_ordinal(), CudaOrdinal(1));
  EXPECT_EQ(Device(NvmlIndex(5)).cuda_ordinal(), std::nullopt);
}

TEST(Device, ThreadsCanShareOne) {
  const std::vector<Device> gpus = Device::get_all_devices();
  std::vector<std::future<unsigned>> readings(8);
  for (auto& reading : readings) {
    reading = std::async(std::launch::async, [&] { return gpus.at(7).utilization()->gpu; });
  }
  for (auto& reading : readings) EXPECT_EQ(reading.get(), 47);
}

RC_GTEST_PROP(Device, IdsParseBackOrAreRefused,
              (std::uint16_t domain, std::uint8_t bus, const std::string& junk)) {
  std::ostringstream text;
  text << std::hex << domain << ':' << unsigned{bus} << ":0";
  const PciBusId id(text.str());
  RC_ASSERT(PciBusId(id.str()) == id);
  RC_ASSERT_THROWS_AS(PciBusId(junk + "g"), Error);
  RC_ASSERT_THROWS_AS(Uuid(junk + "g"), Error);
}

TEST(CudaMemoryInfo, NeedsAContextAndCreatesNone) {
  std::async(std::launch::async, [] {
    for (int attempt = 0; attempt < 2; ++attempt) EXPECT_THROW(CudaMemoryInfo::query(), Error);
    fake_set_device(0);
    const CudaMemoryInfo before = CudaMemoryInfo::query();
    fake_allocate("plain", 1U << 30U);
    EXPECT_EQ(CudaMemoryInfo::query().used_mb() - before.used_mb(), 1024);
  }).get();
  EXPECT_EQ(to_string(CudaMemoryInfo{3ULL << 30U, 4ULL << 30U}), "1024 / 4096 MiB used (25.0%)");
}

}  // namespace
}  // namespace warpsight::test
