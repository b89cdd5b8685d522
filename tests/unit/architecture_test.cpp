#include "warpsight/architecture.hpp"

#include <unordered_set>

#include "arch/spelling.hpp"
#include "support.hpp"

namespace warpsight::test {
namespace {

static_assert(ComputeCapability{8, 6}.as_int() == 86);
static_assert(ComputeCapability::from_int(121) == ComputeCapability{12, 1});
static_assert(ComputeCapability{8, 9} < ComputeCapability{10, 0});
static_assert(ComputeCapability{7, 0}.supported("12.9.1"));
static_assert(!NVIDIAArch::from_str("VOLTA70").compute_capability.supported("13.0.0"));
static_assert(ComputeCapability{8, 0}.supported(CudaVersion{11, 0}));
static_assert(!ComputeCapability{8, 6}.supported(CudaVersion{11, 0}));
static_assert(NVIDIAFamily::from_compute_capability(89) == NVIDIAFamily::ADA);
static_assert(NVIDIAArch::from_str("AMPERE86") == NVIDIAArch{NVIDIAFamily::AMPERE, {8, 6}});
static_assert(NVIDIAArch::from_compute_capability("10.7").family == NVIDIAFamily::RUBIN);
static_assert(NVIDIAArch::from_compute_capability("120") ==
              NVIDIAArch::from_compute_capability(120));

TEST(Architecture, EveryNameParsesBack) {
  std::unordered_set<ComputeCapability> distinct;
  for (const ToolkitSupport& row : CUDA_SUPPORT) {
    const auto arch = NVIDIAArch::from_compute_capability(row.target.compute_capability);
    EXPECT_EQ(NVIDIAArch::from_str(to_string(arch)), arch);
    EXPECT_EQ(arch::parse_target(row.target.as_sm()).target, row.target);
    distinct.insert(arch.compute_capability);
  }
  EXPECT_EQ(distinct.size(), 22);
  EXPECT_EQ(NVIDIAArch::from_str("ada89").as_compute(), "compute_89");
}

TEST(Architecture, BadInputThrows) {
  for (const char* name :
       {"", "86", "AMPERE", "AMPERE90", "AMPERE86x", "AMPER86", "ADA8.", "ADA99999"}) {
    EXPECT_THROW(NVIDIAArch::from_str(name), Error) << name;
  }
  for (const char* version : {"", "12.", ".8", "12.8.1.1", "v12", "580", "0"}) {
    EXPECT_THROW(CudaVersion::from_str(version), Error) << version;
  }
  EXPECT_THROW(NVIDIAFamily::from_compute_capability(35), Error);
}

RC_GTEST_PROP(Architecture, AnySpellingGivesAListedTargetOrAnError, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(
      *rc::gen::inRange(0, 5),
      rc::gen::element<std::string>("sm", "_", "compute", "ada", "8", "9", "0", ".", "a", "f",
                                    "+PTX", "-real", " ", "rtx", "\xff", "12"));
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  std::optional<CudaTarget> target;
  try {
    target = arch::parse_target(text).target;
  } catch (const Error& error) {
    RC_ASSERT(error.kind() == ErrorKind::bad_input);
  }
  if (target) RC_ASSERT(toolkit_support(*target).target == *target);
}

}  // namespace
}  // namespace warpsight::test
