//===- DialectTest.cpp - tile through MLIR's own C API --------------------===//

#include "tile-c/Dialect.h"

#include "Client.h"
#include "mlir-c/Pass.h"

static void append(MlirStringRef part, void *text) {
  static_cast<std::string *>(text)->append(part.data, part.length);
}

TEST(CDialect, HasAHandle) {
  MlirContext context = mlirContextCreate();
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__tile__(), context);
  EXPECT_TRUE(mlirContextIsRegisteredOperation(
      context, mlirStringRefCreateFromCString("tile.gemm")));
  mlirContextDestroy(context);
}

TEST(CDialect, RunsThePipeline) {
  tileRegisterAllPasses();
  tileRegisterAllPasses();
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  tileRegisterAllDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, true);
  MlirModule module = mlirModuleCreateParse(
      context, {tile::kCounter.data(), tile::kCounter.size()});
  MlirOperation root = mlirModuleGetOperation(module);

  std::string text;
  MlirPassManager passes = mlirPassManagerCreate(context);
  mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(passes),
                        mlirStringRefCreateFromCString(
                            "builtin.module(tile-lower-to-nvvm{arch=sm_80})"),
                        append, &text);
  ASSERT_EQ(text, "");
  EXPECT_TRUE(mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, root)));
  mlirOperationPrint(root, append, &text);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "nvvm.kernel", text);

  mlirPassManagerDestroy(passes);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
}
