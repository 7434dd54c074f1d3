/* Written by tile-compile. Link with -ltile-runtime. */

#ifndef TILE_KERNEL_axpy_H
#define TILE_KERNEL_axpy_H

#include "tile-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Loads the newest code that the device can run. */
TILE_MUST_CHECK TileError *axpy_load(TileDevice *device, TileProgram **program);

/* The workspace that a launch with these arguments needs. */
TILE_MUST_CHECK TileError *axpy_workspace_bytes(
    const TileProgram *program, size_t *bytes,
    float a_value,
    const float *x_data, int64_t x_size0,
    float *y_data, int64_t y_size0);

/* Starts the program. The options may be null, and strides count elements.
 *   a: f32
 *   x: memref<?xf32>
 *   y: memref<?xf32>
 */
TILE_MUST_CHECK TileError *axpy_launch(
    const TileProgram *program, const TileLaunchOptions *options,
    float a_value,
    const float *x_data, int64_t x_size0,
    float *y_data, int64_t y_size0);

#ifdef __cplusplus
}
#endif

#endif
