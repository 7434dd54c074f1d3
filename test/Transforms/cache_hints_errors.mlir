// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @unknown(%x: memref<8xf32>) {
  tile.grid () to () step () {
    // expected-error @+1 {{'tile.cache' must be "evict_first", "evict_normal" or "evict_last"}}
    %v = tile.load %x {tile.cache = "streaming"} : memref<8xf32> -> tensor<8xf32>
  }
  return
}

// -----

func.func @shared() {
  tile.grid () to () step () {
    %s = tile.alloc : memref<8xf32, #tile.shared>
    // expected-error @+1 {{'tile.cache' belongs on a load, a store, a copy, a gather or a scatter of global memory}}
    %v = tile.load %s {tile.cache = "evict_first"} : memref<8xf32, #tile.shared> -> tensor<8xf32>
  }
  return
}

// -----

func.func @misspelt(%x: memref<8xf32>) {
  tile.grid () to () step () {
    // expected-error @+1 {{did you mean 'tile.cache'?}}
    %v = tile.load %x {cache = "evict_first"} : memref<8xf32> -> tensor<8xf32>
  }
  return
}
