#include "model/frameworks/roles.hpp"

#include <gtest/gtest.h>

namespace warpsight::model {
namespace {

TEST(Roles, AFrameNeedsBothItsFileAndItsFunction) {
  const char* loader = "/env/site-packages/torch/utils/data/dataloader.py";
  EXPECT_TRUE(frame_has(Role::loads_data, loader, "_BaseDataLoaderIter.__next__"));
  EXPECT_TRUE(
      frame_has(Role::loads_with_workers, loader, "_MultiProcessingDataLoaderIter._get_data"));
  EXPECT_FALSE(frame_has(Role::loads_with_workers, loader, "_try_get_data"));
  EXPECT_FALSE(frame_has(Role::loads_with_workers, "/home/train.py", "_get_data"));
  EXPECT_FALSE(frame_has(Role::compiles, loader, "_get_data"));
  EXPECT_TRUE(frame_has(Role::loads_data, "/home/train.py", "get_batch"));
}

TEST(Roles, APatternsPartsComeInOrderAndDoNotOverlap) {
  EXPECT_TRUE(range_has(Role::loads_with_workers,
                        "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"));
  EXPECT_FALSE(range_has(Role::loads_with_workers, "_MultiProcessing enumerate(DataLoader)#"));
  EXPECT_FALSE(range_has(Role::loads_with_workers, "enumerate(DataLoader)#_SingleProcess"));
  EXPECT_TRUE(range_has(Role::compiles, "compile_inner (dynamo_timed)"));
  EXPECT_FALSE(range_has(Role::compiles, "(dynamo_timed) and more"));
  EXPECT_FALSE(range_has(Role::optimizer_step, ""));
}

TEST(Roles, XlaCompilesInAllButTheModulesOfAProgram) {
  EXPECT_TRUE(range_has(Role::compiles, "XlaPass:#name=fusion#"));
  EXPECT_TRUE(range_has(Role::compiles, "XlaModule:#hlo_module=gemm#"));
  EXPECT_FALSE(range_has(Role::compiles, "XlaModule:#hlo_module=jit_step,program_id=3#"));
}

TEST(Roles, OnlyCodeThatComputesRevealsAFramework) {
  EXPECT_EQ(framework_of_file("/env/site-packages/torch/nn/modules/module.py"), Framework::pytorch);
  EXPECT_EQ(framework_of_file("/env/site-packages/torch/utils/data/dataloader.py"),
            Framework::none);
  EXPECT_EQ(framework_of_range("XlaModule:#hlo_module=jit_step#"), Framework::jax);
  EXPECT_EQ(framework_of_range("step"), Framework::none);
}

TEST(Roles, PackagesAreWholeNamesAndFoldersAndLibrariesAreBeginnings) {
  EXPECT_TRUE(is_framework_package("torch"));
  EXPECT_FALSE(is_framework_package("torchvision"));
  EXPECT_TRUE(is_generated_folder("torchinductor_root"));
  EXPECT_TRUE(is_framework_library("libcublasLt.so.13"));
  EXPECT_FALSE(is_framework_library("libmine.so"));
}

}  // namespace
}  // namespace warpsight::model
