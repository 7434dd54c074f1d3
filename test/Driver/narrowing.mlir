// Data of another type may be rounded, but not changed or made to overflow.

// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{run} = tile-run %s --device=reference -DT
// RUN: %{run}=i64 --arg fill=1,4294967301:2x2 --save 0=long.npy
// RUN: %{run}=f32 --arg fill=70000:2x2 --save 0=large.npy
// RUN: %{run}=i16 --arg fill=0x3f80:2x2 --save 0=short.npy

// RUN: not %{run}=i32 --arg long.npy 2>&1 | FileCheck %s --check-prefix=WRAPS
// RUN: not %{run}=i32 --arg fill=1,4294967301:2x2xi64 2>&1 | FileCheck %s --check-prefix=WRAPS
// WRAPS: error: argument 0 {{.*}}: its element [0, 1] is 4294967301, which i32 cannot hold{{$}}
// RUN: not %{run}=f16 --arg large.npy 2>&1 | FileCheck %s --check-prefix=OVERFLOWS
// OVERFLOWS: cannot be 'large.npy': its element [0, 0] is 70000, which f16 cannot hold
// RUN: not %{run}=f16 --arg fill=70000:2x2 2>&1 | FileCheck %s --check-prefix=NUMBER
// RUN: not %{run}=f16 --arg fill=1e999:2x2 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: is not a number of type f16

// RUN: %{run}=bf16 --arg large.npy --print 0 | FileCheck %s --check-prefix=ROUNDS
// ROUNDS: 70144 70144
// RUN: %{run}=bf16 --arg short.npy@bits@offset=2 --print 0 | FileCheck %s --check-prefix=BITS
// BITS: {{^}}1 1

$param T = f32
func.func @f(%x: memref<?x?x${T}, strided<[?, 1], offset: ?>>) {
  return
}
