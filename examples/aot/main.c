/* Runs a kernel that was compiled with this program, on the GPU or, without
   one, on the simulator. Neither the compiler nor LLVM is in the process. */

#include "axpy.h"

#include <stdio.h>
#include <stdlib.h>

enum { N = 1500 };

static void check(TileError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", tileErrorGetMessage(error));
  tileErrorDestroy(error);
  exit(1);
}

int main(void) {
  TileDevice *device;
  TileError *noGpu = tileDeviceOpenGpu(0, &device);
  if (noGpu)
    check(tileDeviceOpenSimulator(80, &device));
  tileErrorDestroy(noGpu);
  TileProgram *program;
  check(axpy_load(device, &program));

  static float values[N];
  for (int i = 0; i < N; ++i)
    values[i] = (float)i;
  void *x, *y;
  check(tileDeviceAllocate(device, sizeof values, &x));
  check(tileDeviceAllocate(device, sizeof values, &y));
  check(tileDeviceWrite(device, x, values, sizeof values));
  check(tileDeviceWrite(device, y, values, sizeof values));

  TileLaunchOptions options = TILE_LAUNCH_OPTIONS_INIT;
  options.stream = NULL; /* Or any cudaStream_t. */
  check(axpy_launch(program, &options, 2.5f, x, N, y, N));
  check(tileDeviceRead(device, values, y, sizeof values));

  int wrong = 0;
  for (int i = 0; i < N; ++i)
    wrong += values[i] != 3.5f * (float)i;
  printf("%s on %s: %d of %d wrong\n", tileProgramGetArch(program),
         tileDeviceGetName(device), wrong, N);

  tileProgramDestroy(program);
  tileDeviceDestroy(device);
  return wrong != 0;
}
