/*===- Compiler.h - Compiles programs and requests, from C --------*- C -*-===*\
|*
|* In libtile, which holds an LLVM of its own that the rest of the process does
|* not see. Runtime.h states the conventions.
|*
\*===----------------------------------------------------------------------===*/

#ifndef TILE_C_COMPILER_H
#define TILE_C_COMPILER_H

#include "tile-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*) */

/** Any number of compilations may read one at once, while nobody changes it.
    The setters copy their strings, and null restores the default. */
typedef struct TileCompileOptions TileCompileOptions;

/** Returns null only if there is no memory. */
TileCompileOptions *tileCompileOptionsCreate(void);
void tileCompileOptionsDestroy(TileCompileOptions *options);

/** As in "sm_80". By default the newest that the device runs, with a warning if
    that is an unknown GPU, or "sm_90" without a device. */
void tileCompileOptionsSetArch(TileCompileOptions *options, const char *arch);
/** The device to suit: it gives the default arch, and the number of
    multiprocessors for which a request's tiles are chosen. */
void tileCompileOptionsSetDevice(TileCompileOptions *options,
                                 const TileDevice *device);
/** The one program to compile. By default, all of them. */
void tileCompileOptionsSetEntry(TileCompileOptions *options, const char *entry);
/** The file name in diagnostics and in line information. */
void tileCompileOptionsSetSourceName(TileCompileOptions *options,
                                     const char *name);
/** As `-DNAME=VALUE` does. */
void tileCompileOptionsSetParameter(TileCompileOptions *options,
                                    const char *name, const char *value);
/** Unless zero, gives the handler a remark for each choice and its reasons. */
void tileCompileOptionsSetExplain(TileCompileOptions *options, int explain);
/** Zero turns off the caches of compiled programs, in memory and on disk. */
void tileCompileOptionsSetCaching(TileCompileOptions *options, int caching);
/** Unless zero, uses the settings that `--tune` has remembered for the program
    and the arch. If there are none, the handler gets a warning. */
void tileCompileOptionsSetTuned(TileCompileOptions *options, int tuned);

typedef enum TileSeverity {
  TILE_SEVERITY_ERROR = 1,
  TILE_SEVERITY_WARNING = 2,
  TILE_SEVERITY_REMARK = 3
} TileSeverity;

/** Called on the caller's thread. `message` lasts for the call. One about
    a place starts with "file:line:column: ", and may have several lines. */
typedef void (*TileDiagnosticHandler)(TileSeverity severity,
                                      const char *message, void *userData);

/** Without a handler, warnings and remarks are dropped. */
void tileCompileOptionsSetDiagnosticHandler(TileCompileOptions *options,
                                            TileDiagnosticHandler handler,
                                            void *userData);

/** Compiles `.tile` text, or tile IR as text or bytecode. Imports are found
 * beside the source's name. `options` may be null. */
TILE_MUST_CHECK TileError *tileCompile(const char *source, size_t bytes,
                                       const TileCompileOptions *options,
                                       TilePlan **plan);

/** Compiles the library's kernel for what `tile-gen` takes, as in
    "gemm m=? n=4096 k=4096 dtype=bf16". */
TILE_MUST_CHECK TileError *tileCompileRequest(const char *request,
                                              const TileCompileOptions *options,
                                              TilePlan **plan);

/* NOLINTEND(modernize-*) */
#ifdef __cplusplus
}
#endif

#endif /* TILE_C_COMPILER_H */
