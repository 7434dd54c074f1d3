// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @too_few_bounds() {
  // expected-error @below {{has 2 indices, but 1 bounds and 2 steps}}
  tile.grid (%i, %j) to (4) step (1, 1) {}
  return
}

// -----

func.func @too_many_steps() {
  // expected-error @below {{has 1 indices, but 1 bounds and 2 steps}}
  tile.grid (%i) to (4) step (1, 1) {}
  return
}

// -----

func.func @stray_bound(%n: index) {
  // expected-error @below {{expected 0 dynamic bound values}}
  "tile.grid"(%n) <{static_bounds = array<i64: 4>, steps = array<i64: 1>}> ({
  ^body(%i: index):
  }) : (index) -> ()
  return
}

// -----

func.func @narrow_index() {
  // expected-error @below {{indices must have type index}}
  "tile.grid"() <{static_bounds = array<i64: 4>, steps = array<i64: 1>}> ({
  ^body(%i: i32):
  }) : () -> ()
  return
}

// -----

func.func @zero_step() {
  // expected-error @below {{steps must be positive, but one is 0}}
  tile.grid (%i) to (4) step (0) {}
  return
}

// -----

func.func @dynamic_step(%n: index) {
  // expected-error @below {{expected integer value}}
  tile.grid (%i) to (4) step (%n) {}
  return
}

// -----

func.func @no_warps() {
  // expected-error @below {{takes from 1 to 32 warps, not 0}}
  tile.grid () to () step () warps 0 {}
  return
}

// -----

func.func @negative_warps() {
  // expected-error @below {{takes from 1 to 32 warps, not -4}}
  tile.grid () to () step () warps -4 {}
  return
}

// -----

func.func @too_many_warps() {
  // expected-error @below {{takes from 1 to 32 warps, not 33}}
  tile.grid () to () step () warps 33 {}
  return
}

// -----

func.func @nested() {
  tile.grid () to () step () {
    // expected-error @below {{can stand inside another grid only as its last op}}
    tile.grid () to () step () {}
    tile.print "after"
  }
  return
}
