//===- CompiledPtxTest.cpp - Mutations of the compiler's own PTX ----------===//

#include "Harness.h"
#include "tile/Runner/Run.h"

#include <fstream>
#include <sstream>

using namespace tile;
using namespace tile::sim;

/// The example matmul runs with no report, and with each mutation draws one.
static void checkMutations(const std::string &arch,
                           std::initializer_list<Mutation> mutations,
                           int64_t rows = 128) {
  std::ostringstream text;
  text << std::ifstream(TILE_EXAMPLES "/matmul.mlir").rdbuf();
  Source source{text.str(), "matmul.mlir"};
  Result<plan::Entry> signature = readSignature(source);
  ASSERT_TRUE(signature);
  std::unique_ptr<Simulator> device = createSimulator();
  Array input = *Array::create(ElementType::F16, {128, 512});
  auto arguments = DeviceArguments::upload(
      *device,
      {*Array::create(ElementType::F16, {rows, 512}), input,
       *Array::create(ElementType::F32, {rows, 128})},
      signature->arguments);
  ASSERT_TRUE(arguments);
  Result<Compilation> compiled =
      compile(source, {.arch = arch, .arguments = arguments->get()});
  ASSERT_TRUE(compiled) << compiled.error().message;

  auto run = [&](const Plan &plan) -> std::string {
    Result<Program> program = Program::load(*device, plan);
    Status status =
        program ? program->launch(arguments->get()) : program.error();
    return status ? "" : status.error().message;
  };
  EXPECT_EQ(run(compiled->plan), "");
  for (auto [part, by, report] : mutations) {
    Plan plan = compiled->plan;
    plan.ptx = replace(plan.ptx, part, by, true);
    EXPECT_TRUE(mentions(run(plan), {report, "matmul.mlir:"})) << part;
  }
}

TEST(CompiledPtxTest, Volta) {
  checkMutations("sm_70", {{"bar.sync", "//", "data race"}});
}

TEST(CompiledPtxTest, Ampere) {
  checkMutations("sm_80", {{"bar.sync", "//", "data race"},
                           {"cp.async.wait_group", "//", "in flight"},
                           {"cp.async.commit_group", "//", "in flight"}});
}

TEST(CompiledPtxTest, Hopper) {
  checkMutations("sm_90", {{"wgmma.fence", "//", "missing wgmma.fence"},
                           {"wgmma.wait_group", "//", "in flight"},
                           {"wgmma.commit_group", "//", "in flight"},
                           {"mbarrier.arrive.expect_tx", "//", "deadlock"}});
}

TEST(CompiledPtxTest, BlackwellPairs) {
  checkMutations("sm_100",
                 {{"tcgen05.fence::before", "//", "fence::before_thread_sync"},
                  {"tcgen05.fence::after", "//", "fence::after_thread_sync"},
                  {"tcgen05.wait::ld", "//", "in flight"},
                  {"tcgen05.wait::st", "//", "in flight"},
                  {"tcgen05.commit", "//", "deadlock"},
                  {"tcgen05.dealloc", "//", "tensor memory allocated"},
                  {"hint.cta_group::2", "hint", "not in the block"},
                  {"fence.proxy.async", "//", "fence.proxy.async"}},
                 /*rows=*/256);
}
