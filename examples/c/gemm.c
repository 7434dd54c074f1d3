/* Compiles the library's matrix product at run time, and checks its result on
   the GPU or, without one, on the simulator. */

#include <tile-c/Compiler.h>

#include <stdio.h>
#include <stdlib.h>

enum { M = 70, N = 48, K = 40 };

static void check(TileError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", tileErrorGetMessage(error));
  tileErrorDestroy(error);
  exit(1);
}

static void *upload(TileDevice *device, const void *data, size_t bytes) {
  void *memory;
  check(tileDeviceAllocate(device, bytes, &memory));
  check(tileDeviceWrite(device, memory, data, bytes));
  return memory;
}

int main(void) {
  TileDevice *device;
  TileError *noGpu = tileDeviceOpenGpu(0, &device);
  if (noGpu)
    check(tileDeviceOpenSimulator(90, &device));
  tileErrorDestroy(noGpu);

  TileCompileOptions *options = tileCompileOptionsCreate();
  tileCompileOptionsSetDevice(options, device);
  TilePlan *plan;
  check(tileCompileRequest("gemm m=70 n=48 k=40 dtype=f32", options, &plan));
  TileProgram *program;
  check(tileProgramLoad(device, plan, NULL, &program));

  static float a[M][K], b[N][K], c[M][N];
  for (int k = 0; k < K; ++k) {
    for (int i = 0; i < M; ++i)
      a[i][k] = (float)((i + 2 * k) % 7 - 3);
    for (int j = 0; j < N; ++j)
      b[j][k] = (float)((3 * j + k) % 5 - 2);
  }
  const int64_t aSizes[] = {M, K}, bSizes[] = {N, K}, cSizes[] = {M, N};
  const TileArgument arguments[] = {
      tileBuffer(TILE_TYPE_F32, upload(device, a, sizeof a), 2, aSizes, NULL),
      tileBuffer(TILE_TYPE_F32, upload(device, b, sizeof b), 2, bSizes, NULL),
      tileBuffer(TILE_TYPE_F32, upload(device, c, sizeof c), 2, cSizes, NULL)};
  check(tileProgramLaunch(program, arguments, 3, NULL));
  check(tileDeviceRead(device, c, arguments[2].data, sizeof c));

  int wrong = 0;
  for (int i = 0; i < M; ++i)
    for (int j = 0; j < N; ++j) {
      float sum = 0;
      for (int k = 0; k < K; ++k)
        sum += a[i][k] * b[j][k];
      wrong += c[i][j] != sum;
    }
  printf("%s on %s: %d of %d wrong\n", tileProgramGetArch(program),
         tileDeviceGetName(device), wrong, M * N);

  tileProgramDestroy(program);
  tilePlanDestroy(plan);
  tileCompileOptionsDestroy(options);
  tileDeviceDestroy(device);
  return wrong != 0;
}
