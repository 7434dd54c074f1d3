/*===- Runtime.h - Loads and launches compiled programs, from C ---*- C -*-===*\
|*
|* Both libtile and the small libtile-runtime have these functions.
|*
|* One that can fail returns null, or an error that the caller destroys. None
|* prints or ends the process. Any thread may use any handle, also while others
|* do. Handles may be destroyed in any order, and destroying null does nothing.
|*
\*===----------------------------------------------------------------------===*/

#ifndef TILE_C_RUNTIME_H
#define TILE_C_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*) */

#define TILE_MUST_CHECK __attribute__((warn_unused_result))

/** The library's release, as in "0.1.0". */
const char *tileGetVersion(void);

/*===-- Errors ------------------------------------------------------------===*/

typedef struct TileError TileError;

/** Names the cause, and its place if it has one. Ends with the error. */
const char *tileErrorGetMessage(const TileError *error);
void tileErrorDestroy(TileError *error);

/*===-- Devices -----------------------------------------------------------===*/

typedef struct TileDevice TileDevice;

/** A GPU in its primary context, which the CUDA runtime also uses. */
TILE_MUST_CHECK TileError *tileDeviceOpenGpu(int ordinal, TileDevice **device);

/** A GPU in the caller's `CUcontext`, which must outlive all that uses it. Null
    stands for the calling thread's current one. */
TILE_MUST_CHECK TileError *tileDeviceOpenContext(void *context,
                                                 TileDevice **device);

/** Runs and checks kernels on the CPU, one launch at a time. Where code is
    chosen to suit a device, it counts as a GPU of that `capability`, with such
    a GPU's shared memory. */
TILE_MUST_CHECK TileError *tileDeviceOpenSimulator(int capability,
                                                   TileDevice **device);

/** Also frees what `tileDeviceAllocate` gave. */
void tileDeviceDestroy(TileDevice *device);

/** As in "NVIDIA H100 80GB HBM3", or "simulator". */
const char *tileDeviceGetName(const TileDevice *device);
/** 10 * major + minor, as in 90. */
int tileDeviceGetCapability(const TileDevice *device);

/** The simulator reaches only this memory. A GPU also reaches any other that
    CUDA gave. It is aligned to 256 bytes. */
TILE_MUST_CHECK TileError *tileDeviceAllocate(TileDevice *device, size_t bytes,
                                              void **memory);
void tileDeviceFree(TileDevice *device, void *memory);

/** These two are ordered on the default stream, and wait for the copy. */
TILE_MUST_CHECK TileError *tileDeviceWrite(TileDevice *device, void *to,
                                           const void *from, size_t bytes);
TILE_MUST_CHECK TileError *tileDeviceRead(TileDevice *device, void *to,
                                          const void *from, size_t bytes);

/** Waits for all work of the context, and reports a failure of any. */
TILE_MUST_CHECK TileError *tileDeviceSynchronize(TileDevice *device);

/*===-- Plans -------------------------------------------------------------===*/

/** PTX for one arch, with all that launching its programs needs. The strings
    that a plan gives end with it. */
typedef struct TilePlan TilePlan;

/** Reads what `tilePlanGetJson` or `tile-compile --emit=plan` gave. */
TILE_MUST_CHECK TileError *tilePlanParse(const char *json, size_t bytes,
                                         TilePlan **plan);
void tilePlanDestroy(TilePlan *plan);

const char *tilePlanGetJson(const TilePlan *plan);
const char *tilePlanGetPtx(const TilePlan *plan);
const char *tilePlanGetArch(const TilePlan *plan);
/** The name of a program, or null if `index` is past the last. */
const char *tilePlanGetEntry(const TilePlan *plan, size_t index);

/*===-- Arguments ---------------------------------------------------------===*/

/** An `index` is an I64, and an I1 takes a byte. */
typedef enum TileType {
  TILE_TYPE_I1 = 1,
  TILE_TYPE_I8 = 2,
  TILE_TYPE_I16 = 3,
  TILE_TYPE_I32 = 4,
  TILE_TYPE_I64 = 5,
  TILE_TYPE_E4M3 = 6,
  TILE_TYPE_E5M2 = 7,
  TILE_TYPE_F16 = 8,
  TILE_TYPE_BF16 = 9,
  TILE_TYPE_F32 = 10,
  TILE_TYPE_F64 = 11,
  /* Two to a byte, the first in the low nibble. Sizes and strides count
     nibbles. */
  TILE_TYPE_I4 = 12
} TileType;

typedef enum TileArgumentKind {
  TILE_ARGUMENT_BUFFER = 1,
  TILE_ARGUMENT_DLTENSOR = 2,
  TILE_ARGUMENT_INTEGER = 3,
  TILE_ARGUMENT_REAL = 4
} TileArgumentKind;

/** The four functions below make one. It owns nothing, and what it points to on
    the host is read only during the call that it is given to. */
typedef struct TileArgument {
  int32_t kind; /**< A TileArgumentKind. */
  int32_t type; /**< A TileType. */
  size_t rank;
  const void *data;
  const int64_t *sizes;
  const int64_t *strides;
  int64_t integer;
  double real;
} TileArgument;

/** `data` is the first element, on the device. `strides` count elements, and
    null means row-major. */
TileArgument tileBuffer(TileType type, const void *data, size_t rank,
                        const int64_t *sizes, const int64_t *strides);
/** `tensor` points to a DLPack `DLTensor` in CUDA memory. Unsigned integers
    serve for the integer type of their width. */
TileArgument tileDLTensor(const void *tensor);
/** For an integer that can hold the value, signed or not, or for a float. */
TileArgument tileInteger(int64_t value);
/** For a float, to which the value is rounded. An overflow is an error. */
TileArgument tileReal(double value);

/*===-- Programs ----------------------------------------------------------===*/

/** One program of a plan, loaded on a device. */
typedef struct TileProgram TileProgram;

/** A null `entry` stands for the plan's only one. Load before a graph capture
    begins. */
TILE_MUST_CHECK TileError *tileProgramLoad(TileDevice *device,
                                           const TilePlan *plan,
                                           const char *entry,
                                           TileProgram **program);

/** A plan's JSON, and the capabilities of the GPUs that can run it. */
typedef struct TileStoredPlan {
  int32_t leastCapability;
  int32_t greatestCapability;
  const char *json;
  size_t bytes;
} TileStoredPlan;

/** Loads from the first of `plans` that the device can run, and whose kernels
    fit its shared memory. */
TILE_MUST_CHECK TileError *
tileProgramLoadStored(TileDevice *device, const TileStoredPlan *plans,
                      size_t count, const char *entry, TileProgram **program);

/** Its launches must have ended, and so must the graphs that captured one. */
void tileProgramDestroy(TileProgram *program);

/** That of the plan which it was loaded from. */
const char *tileProgramGetArch(const TileProgram *program);
size_t tileProgramGetNumArguments(const TileProgram *program);

/** A size or a stride that only a launch gives. */
#define TILE_DYNAMIC INT64_MIN

/** What the program takes at `index`: a buffer without data, whose sizes and
    strides end with the program, an integer or a real. Each has its `type`. */
TILE_MUST_CHECK TileError *tileProgramGetArgument(const TileProgram *program,
                                                  size_t index,
                                                  TileArgument *argument);

TILE_MUST_CHECK TileError *
tileProgramGetWorkspaceBytes(const TileProgram *program,
                             const TileArgument *arguments, size_t count,
                             size_t *bytes);

/** The name of the variant that a launch with these arguments takes, as in
    "matmul_aligned". It ends with the program. */
TILE_MUST_CHECK TileError *tileProgramGetVariant(const TileProgram *program,
                                                 const TileArgument *arguments,
                                                 size_t count,
                                                 const char **name);

/** Start from TILE_LAUNCH_OPTIONS_INIT. Later releases add members at the end,
    and `size` tells them which ones the caller knows. */
typedef struct TileLaunchOptions {
  size_t size;
  /** A `CUstream` or `cudaStream_t`. Null is the default stream. */
  void *stream;
  /** Aligned to 256 bytes. Without it, the program keeps one for each stream
      and for each graph. */
  void *workspace;
  size_t workspaceBytes;
} TileLaunchOptions;

#define TILE_LAUNCH_OPTIONS_INIT {sizeof(TileLaunchOptions), NULL, NULL, 0}

/** Starts the program's kernels and does not wait for them, so a graph may
    capture it. If an argument is wrong, it starts none. `options` may be null.
 */
TILE_MUST_CHECK TileError *tileProgramLaunch(const TileProgram *program,
                                             const TileArgument *arguments,
                                             size_t count,
                                             const TileLaunchOptions *options);

/* NOLINTEND(modernize-*) */
#ifdef __cplusplus
}
#endif

#endif /* TILE_C_RUNTIME_H */
