// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{unknown field 'thread'}}
#bad = #tile.layout<[4], thread = [d0 mod 4]>

// -----

// expected-error @below {{expected a coordinate such as d0, or 'any'}}
#bad = #tile.layout<[4], lane = [x mod 4]>

// -----

// expected-error @below {{a swizzle is 32, 64 or 128 bytes wide, not 48}}
#bad = #tile.layout<[4], offset = [d0 mod 4], swizzle = 48>

// -----

// expected-error @below {{only a swizzle of 128 bytes has atoms of 32}}
#bad = #tile.layout<[4], offset = [d0 mod 4], swizzle = 64, atom = 32>

// -----

// expected-error @below {{a swizzle's atoms have 16 or 32 bytes}}
#bad = #tile.layout<[4], offset = [d0 mod 4], swizzle = 128, atom = 64>

// -----

// expected-error @below {{d1 is not a coordinate of a tile of rank 1}}
#bad = #tile.layout<[4], lane = [d1 mod 4]>

// -----

// expected-error @below {{a digit's size and stride must be from 1 to 2^30}}
#bad = #tile.layout<[4], lane = [d0 mod 0]>

// -----

// expected-error @below {{a layout has at most 2^30 positions}}
#bad = #tile.layout<[4], lane = [d0 mod 65536, any 65536]>

// -----

// expected-error @below {{the digits of d0 leave a gap or overlap: expected stride 2, but found 4}}
#bad = #tile.layout<[8], lane = [d0 mod 2], warp = [d0 div 4 mod 2]>

// -----

// expected-error @below {{the digits of d0 cover 4 of its 8 elements}}
#bad = #tile.layout<[8], lane = [d0 mod 4]>

// -----

// expected-error @below {{a shared layout has only the axis 'offset'}}
#bad = #tile.shared<#tile.layout<[4], lane = [d0 mod 4]>>

// -----

// expected-error @below {{holds each element once}}
#bad = #tile.shared<#tile.layout<[4], offset = [d0 mod 4, any 2]>>

// -----

// expected-error @below {{unknown field 'height'}}
#bad = #tile.access<dim = 0, height = 2>

// -----

func.func @no_stages(%n: index) {
  // expected-error @below {{'tile.stages' must be an integer from 1 to 32}}
  scf.for %i = %n to %n step %n {} {tile.stages = 0}
  return
}

// -----

func.func @negative_stages(%n: index) {
  // expected-error @below {{'tile.stages' must be an integer from 1 to 32}}
  scf.for %i = %n to %n step %n {} {tile.stages = -1}
  return
}

// -----

func.func @too_many_stages(%n: index) {
  // expected-error @below {{'tile.stages' must be an integer from 1 to 32}}
  scf.for %i = %n to %n step %n {} {tile.stages = 33}
  return
}

// -----

func.func @stages_in_words(%n: index) {
  // expected-error @below {{'tile.stages' must be an integer from 1 to 32}}
  scf.for %i = %n to %n step %n {} {tile.stages = "two"}
  return
}

// -----

func.func @stages_on_a_grid() {
  // expected-error @below {{'tile.stages' belongs on an scf.for}}
  tile.grid () to () step () {} {tile.stages = 2}
  return
}

// -----

// expected-error @below {{'tile.arch' must be a string}}
module attributes {tile.arch = 80} {}

// -----

// expected-error @below {{has no attribute 'tile.stage'; 'tile.stages' belongs on an scf.for}}
module attributes {tile.stage = 2} {}

// -----

// expected-error @below {{argument 0: 'tile.aligned' is not an attribute of arguments; did you mean 'tile.align'?}}
func.func private @f(memref<?x?xf16> {tile.aligned = 16})

// -----

// expected-error @below {{argument 0: 'tile.align' does not apply to an argument of type 'index'}}
func.func private @f(index {tile.align = 16})

// -----

// expected-error @below {{argument 0: 'tile.at_most' does not apply to an argument of type 'f32'}}
func.func private @f(f32 {tile.at_most = 16})

// -----

// expected-error @below {{argument 0: 'tile.align' must be a power of two, up to 2^30}}
func.func private @f(memref<?x?xf16> {tile.align = 24})

// -----

// expected-error @below {{argument 0: 'tile.at_most' must be an integer that is not negative}}
func.func private @f(index {tile.at_most = -1})

// -----

// expected-error @below {{argument 0: 'tile.unit_stride' must name an axis of}}
func.func private @f(memref<?x?xf16> {tile.unit_stride = 2})

// -----

// expected-error @below {{argument 0: 'tile.multiple_of' must hold a divisor from 1 to 2^30}}
func.func private @f(index {tile.multiple_of = 0})

// -----

// expected-error @below {{argument 0: 'tile.multiple_of' must hold a divisor from 1 to 2^30 for each axis}}
func.func private @f(memref<?x?xf16> {tile.multiple_of = [8]})

// -----

// expected-error @below {{argument 0: 'tile.stride_multiple_of' must hold a divisor from 1 to 2^30 for each axis}}
func.func private @f(memref<?x?xf16> {tile.stride_multiple_of = 8})

// -----

func.func @too_many_parts(%n: index) {
  // expected-error @below {{'tile.split' must be an integer from 0 to 256}}
  scf.for %i = %n to %n step %n {} {tile.split = 257}
  return
}

// -----

func.func @costs(%n: index) {
  // expected-error @below {{'tile.split_costs' belongs on an scf.for, as an array<i64> of 7 times}}
  scf.for %i = %n to %n step %n {} {tile.split_costs = array<i64: 1, 2>}
  return
}

// -----

func.func @misspelt(%x: tensor<2x2xf32>) {
  // expected-error @below {{has no attribute 'transposeA'; did you mean 'transpose_a'?}}
  %p = tile.gemm %x, %x, %x {transposeA} : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
  return
}

// -----

func.func @flag_with_a_value(%x: tensor<2x2xf32>) {
  // expected-error @below {{attribute 'clear' takes no value}}
  %p = tile.gemm_async %x, %x, %x via fma {clear = false} : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
  return
}

// -----

// expected-error @below {{'tile.version' must be an integer}}
module attributes {tile.version = "1"} {}
