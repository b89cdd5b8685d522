#include "cpython/tasks.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include "support.hpp"

namespace warpsight::test {
namespace {

using cpython::parse_blockage;
using model::Wait;

RC_GTEST_PROP(Blockage, AFutexGivesBackItsAddress, (Address address, Address other)) {
  const auto found = parse_blockage(fmt::format("{} {:#x} {:#x} 0x0\n", SYS_futex, address, other));
  RC_ASSERT(found.wait == Wait::event && found.futex == address);
}

RC_GTEST_PROP(Blockage, EndsWithTheRegisters, (Address sp, Address pc, bool is_mutex)) {
  const auto found = parse_blockage(fmt::format("{} 0x10 {} 0x2 0x0 0x0 0x0 {:#x} {:#x}\n",
                                                SYS_futex, is_mutex ? "0x80" : "0x189", sp, pc));
  RC_ASSERT(found.sp == sp && found.pc == pc && found.is_mutex == is_mutex);
}

TEST(Blockage, TellsSleepingFromWaitingForDescriptors) {
  EXPECT_EQ(parse_blockage(fmt::format("{} 0x0 0x0", SYS_pselect6)).wait, Wait::sleep);
  EXPECT_EQ(parse_blockage(fmt::format("{} 0x4 0x0", SYS_pselect6)).wait, Wait::io);
  EXPECT_EQ(parse_blockage("running\n").wait, Wait::none);
  EXPECT_EQ(parse_blockage("-1 0x7ffd 0x7f08\n").wait, Wait::other);
}

}  // namespace
}  // namespace warpsight::test
