// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program=arch=sm_90 %{rules} --tile-dispatch

#one_warp = #tile.layout<[32], lane = [d0 mod 32]>
func.func @f() {
  tile.grid () to () step () warps 4 {
    // expected-error @below {{this layout is for 1 warps, but the grid has 4}}
    %v = tile.iota dim 0 : tensor<32xi32, #one_warp>
    tile.print "v", %v : tensor<32xi32, #one_warp>
  }
  return
}

// -----

func.func @f(%x: memref<8xf32>, %y: memref<8xf32>) {
  tile.grid () to () step () {
    // expected-error @below {{cp.async copies only from global to shared memory}}
    tile.copy %x to %y via cp_async : memref<8xf32> to memref<8xf32>
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
func.func @f(%x: memref<8xf16>) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    // expected-error @below {{cp.async cannot convert elements}}
    tile.copy %x to %s via cp_async : memref<8xf16> to !buffer
  }
  return
}

// -----

func.func @f(%x: memref<8xf32>, %y: memref<8xf32>) {
  tile.grid () to () step () {
    // expected-error @below {{TMA cannot do this copy: it copies only between global and shared memory}}
    tile.copy %x to %y via tma : memref<8xf32> to memref<8xf32>
  }
  return
}

// -----

!global = memref<64x64xf32>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: it cannot convert elements}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global, %y: !global, %c: i1) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %v = arith.select %c, %x, %y : !global
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the host must describe the memref, but the grid chooses it}}
    tile.copy %v[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16>
!buffer = memref<64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: it takes tiles of rank 2, from memrefs of rank up to 5}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16, strided<[128, 2]>>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the tile's rows are not contiguous in memory}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the memref's base is not known to be aligned to 16 bytes}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x100xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the stride of axis 0 is not known to be a positive multiple of 16 bytes}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<?x64xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the size of axis 0 is not known to fit in 32 bits}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the tile is not known to start on a multiple of 16 bytes in its row}}
    tile.copy %x[%c0, %c4] to %s via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %above = arith.constant -1 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: a store cannot start at a negative index}}
    tile.copy %s to %x[%above, %c0] via tma : !buffer to !global
  }
  return
}

// -----

!global = memref<64x60xf16, strided<[64, 1]>>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: a store would overrun the row's end, which is not known to be a multiple of 16 bytes}}
    tile.copy %s to %x[%c0, %c0] via tma : !buffer to !global
  }
  return
}

// -----

!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: memref<8x64xf16> {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the tile needs a multiple of 8 rows of a multiple of 16 bytes, as do its place and its buffer}}
    tile.copy %x to %s[%c3, %c0] via tma : memref<8x64xf16> to !buffer
  }
  return
}

// -----

!global = memref<9x64xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f16
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: it can fill only with zeros}}
    tile.copy %x[%c0, %c0] to %s fill %one via tma : !global to !buffer
  }
  return
}

// -----

!global = memref<64x64xf16>
!buffer = memref<12x64xf16, #tile.shared>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the tile needs a multiple of 8 rows of a multiple of 16 bytes}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}

// -----

#rows = #tile.layout<[16, 64], offset = [d1 mod 72, d0 mod 16]>
!global = memref<64x64xf16>
!buffer = memref<16x64xf16, #tile.shared<#rows>>
func.func @f(%x: !global {tile.align = 16}) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %s = tile.alloc : !buffer
    // expected-error @below {{TMA cannot do this copy: the buffer's layout is not one that it can write}}
    tile.copy %x[%c0, %c0] to %s via tma : !global to !buffer
  }
  return
}
