// o = softmax(scale * q * transpose(k)) * v, a block of keys at a time.

$param BATCH = ?
$param HEADS = ?
$param SEQ = ?
$param KV_HEADS = ?
$param KV_SEQ = ?
$param DIM = 64
$param CAUSAL = 0  // Query i sees key j only if j <= i + KV_SEQ - SEQ.
$param SCALE = "0.125"
$param POSITIVE_SCALE = 1  // It keeps the order of scores, and can be applied late.
$param DTYPE = f16
$param OUT = f16

$param BM = 64 in [64, 128]  // The queries of a tile, and the keys of a step.
$param BN = 64 in [64, 128]
$param WARPS = 4 in [4, 8]
$param STAGES = 2 in [2, 3]
$param HOLD_Q = 0 in [0, 1]  // Keeps the queries in registers.
$param FOLD = 1  // So many heads with the same keys count as one long head.
$param SPLIT = 1  // How many blocks share the keys for one tile.
$param CAST = none  // Or the type in which to multiply.

$let T = CAST == "none" ? DTYPE : CAST
$let D = ceildiv(DIM, 16) * 16
$let DYNAMIC = BATCH == "?" || HEADS == "?" || SEQ == "?" || KV_HEADS == "?" || KV_SEQ == "?"
$let FOLDED = FOLD == 1 ? HEADS + "x" + SEQ : HEADS / FOLD + "x" + SEQ * FOLD
!q = memref<${BATCH}x${HEADS}x${SEQ}x${DIM}x${DTYPE}>
!kv = memref<${BATCH}x${KV_HEADS}x${KV_SEQ}x${DIM}x${DTYPE}>
!o = memref<${BATCH}x${HEADS}x${SEQ}x${DIM}x${OUT}>
!queries = memref<${BATCH}x${FOLDED}x${DIM}x${DTYPE}>
!outputs = memref<${BATCH}x${FOLDED}x${DIM}x${OUT}>
!q_tile = memref<${BM}x${D}x${T}, #tile.shared>
!kv_tile = memref<${BN}x${D}x${T}, #tile.shared>
!q_operand = ${HOLD_Q ? "tensor<" + BM + "x" + D + "x" + T + ">" : "!q_tile"}
!scores = tensor<${BM}x${BN}xf32>
!weights = tensor<${BM}x${BN}x${T}>
!places = tensor<${BM}x${BN}xi32>
!mask = tensor<${BM}x${BN}xi1>
!acc = tensor<${BM}x${D}xf32>
!row = tensor<${BM}xf32>
// The queries that are finished together.
$let FINAL = SPLIT > 1 ? 1 : BM
!final_sum = tensor<${FINAL}x${D}xf32>
!final_total = tensor<${FINAL}xf32>
!out = tensor<${FINAL}x${D}x${OUT}>
$if SPLIT > 1
!part_rows = memref<?x?x${SPLIT}x?xf32>
!part_sums = memref<?x?x${SPLIT}x?x${D}xf32>
$end

func.func @attention(%q: !q, %k: !kv, %v: !kv, %o: !o) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %bn = arith.constant ${BN} : index
  %batch = memref.dim %q, %c0 : !q
  %seq = memref.dim %q, %c2 : !q
  %kv_heads = memref.dim %k, %c1 : !kv
  %kv_seq = memref.dim %k, %c2 : !kv
  $if DYNAMIC
  func.call @check_sizes(%q, %k, %v, %o) : (!q, !kv, !kv, !o) -> ()
  $end
  $if FOLD > 1
  $let SIZES = (BATCH == "?" ? "%batch" : BATCH) + ", " + HEADS / FOLD + ", " + FOLD * SEQ + ", " + DIM
  $let STRIDES = HEADS * SEQ * DIM + ", " + FOLD * SEQ * DIM + ", " + DIM + ", 1"
  %queries = memref.reinterpret_cast %q to offset: [0], sizes: [${SIZES}], strides: [${STRIDES}] : !q to !queries
  %outputs = memref.reinterpret_cast %o to offset: [0], sizes: [${SIZES}], strides: [${STRIDES}] : !o to !outputs
  $else
  %queries = memref.cast %q : !q to !queries
  %outputs = memref.cast %o : !o to !outputs
  $end
  %heads = memref.dim %queries, %c1 : !queries
  %rows = memref.dim %queries, %c2 : !queries
  %some_heads = arith.maxsi %kv_heads, %c1 : index
  %group = arith.divui %heads, %some_heads : index

  $if SPLIT == 1
  tile.grid (%b, %h, %tile) to (%batch, %heads, %rows) step (1, 1, ${BM}) warps ${WARPS} {
    %i, %common, %end = func.call @place(%tile, %seq, %kv_seq) : (index, index, index) -> (index, index, index)
  $else
  %maxima = memref.alloc(%batch, %heads, %rows) : !part_rows
  %totals = memref.alloc(%batch, %heads, %rows) : !part_rows
  %sums = memref.alloc(%batch, %heads, %rows) : !part_sums
  %split = arith.constant ${SPLIT} : index
  %steps = arith.ceildivui %kv_seq, %bn : index
  %part_steps = arith.ceildivui %steps, %split : index
  %part_keys = arith.muli %part_steps, %bn : index
  tile.grid (%b, %h, %part, %tile) to (%batch, %heads, %split, %rows) step (1, 1, 1, ${BM}) warps ${WARPS} {
    %i, %common, %last_end = func.call @place(%tile, %seq, %kv_seq) : (index, index, index) -> (index, index, index)
    %start = arith.muli %part, %part_keys : index
    %next_start = arith.addi %start, %part_keys : index
    %end = arith.minsi %next_start, %last_end : index
  $end
    %kv_head = arith.divui %h, %group : index
    %sq = tile.alloc : !q_tile
    %sk = tile.alloc : !kv_tile
    %sv = tile.alloc : !kv_tile
    tile.copy %queries[%b, %h, %i, %c0] to %sq : !queries to !q_tile
    $if HOLD_Q
    %held = tile.load %sq : !q_tile -> !q_operand
    $end
    %zeros = arith.constant dense<0.0> : !acc
    %nothing = arith.constant dense<0.0> : !row
    // Being finite, it gives masked scores no weight even if all are masked.
    %lowest = arith.constant dense<-3.0e38> : !row
    %sum, %max, %total = scf.for %j = ${SPLIT > 1 ? "%start" : "%c0"} to %end step %bn
        iter_args(%old_sum = %zeros, %old_max = %lowest, %old_total = %nothing) -> (!acc, !row, !row) {
      tile.copy %k[%b, %kv_head, %j, %c0] to %sk : !kv to !kv_tile
      tile.copy %v[%b, %kv_head, %j, %c0] to %sv : !kv to !kv_tile
      %blank = arith.constant dense<0.0> : !scores
      %products = tile.gemm ${HOLD_Q ? "%held" : "%sq"}, %sk, %blank {transpose_b} : !q_operand, !kv_tile, !scores
      $if !POSITIVE_SCALE
      %scales = arith.constant dense<${SCALE}> : !scores
      %scaled = arith.mulf %products, %scales : !scores
      $end
      $let UNMASKED = POSITIVE_SCALE ? "%products" : "%scaled"
      %seen = arith.subi %common, %j : index
      %hidden = arith.constant dense<0xFF800000> : !scores
      $if CAUSAL
      %is_seen = func.call @mask(%seen, %i) : (index, index) -> !mask
      %scores = arith.select %is_seen, ${UNMASKED}, %hidden : !mask, !scores
      $else
      %is_edge = arith.cmpi slt, %seen, %bn : index
      %scores = scf.if %is_edge -> !scores {
        %is_seen = func.call @mask(%seen, %i) : (index, index) -> !mask
        %masked = arith.select %is_seen, ${UNMASKED}, %hidden : !mask, !scores
        scf.yield %masked : !scores
      } else {
        scf.yield ${UNMASKED} : !scores
      }
      $end
      %weights, %new_max = func.call @weigh(%scores, %old_max) : (!scores, !row) -> (!scores, !row)

      // What has been summed so far shrinks as the maximum grows.
      %growth = arith.subf %old_max, %new_max : !row
      %decay = math.exp2 %growth fastmath<afn> : !row
      %added = tile.reduce <add> %weights dim 1 : !scores -> !row
      %new_total = math.fma %old_total, %decay, %added : !row
      %decays = tile.broadcast %decay dim 1 : !row -> !acc
      %decayed = arith.mulf %old_sum, %decays : !acc
      $if T != "f32"
      %rounded = arith.truncf %weights : !scores to !weights
      $end
      $let WEIGHTS = T != "f32" ? "%rounded" : "%weights"
      $if CAUSAL
      // A weight of zero would not hide an infinite value.
      %new_sum = tile.gemm ${WEIGHTS}, %sv, %decayed mask %is_seen : !weights, !kv_tile, !acc, !mask
      $else
      %new_sum = tile.gemm ${WEIGHTS}, %sv, %decayed : !weights, !kv_tile, !acc
      $end
      scf.yield %new_sum, %new_max, %new_total : !acc, !row, !row
    } {tile.stages = ${STAGES}}

  $if SPLIT == 1
    %out = func.call @divide(%sum, %total) : (!final_sum, !final_total) -> !out
    tile.store %out, %outputs[%b, %h, %i, %c0] : !out, !outputs
  }
  $else
    tile.store %sum, %sums[%b, %h, %part, %i, %c0] : !acc, !part_sums
    tile.store %max, %maxima[%b, %h, %part, %i] : !row, !part_rows
    tile.store %total, %totals[%b, %h, %part, %i] : !row, !part_rows
  }

  // Brings a query's parts to one maximum, and adds them.
  $let EACH = "tensor<1x" + SPLIT + "xf32>"
  $let ALL = "tensor<1x" + SPLIT + "x" + D + "xf32>"
  tile.grid (%b, %h, %i) to (%batch, %heads, %rows) step (1, 1, 1) {
    %part_max = tile.load %maxima[%b, %h, %c0, %i] dims [3, 2] : !part_rows -> ${EACH}
    %part_total = tile.load %totals[%b, %h, %c0, %i] dims [3, 2] : !part_rows -> ${EACH}
    %part_sum = tile.load %sums[%b, %h, %c0, %i, %c0] dims [3, 2, 4] : !part_sums -> ${ALL}
    %max = tile.reduce <maxnumf> %part_max dim 1 : ${EACH} -> !final_total
    %spread = tile.broadcast %max dim 1 : !final_total -> ${EACH}
    %growth = arith.subf %part_max, %spread : ${EACH}
    %decay = math.exp2 %growth fastmath<afn> : ${EACH}
    %decays = tile.broadcast %decay dim 2 : ${EACH} -> ${ALL}
    %decayed_total = arith.mulf %part_total, %decay : ${EACH}
    %decayed_sum = arith.mulf %part_sum, %decays : ${ALL}
    %total = tile.reduce <add> %decayed_total dim 1 : ${EACH} -> !final_total
    %sum = tile.reduce <add> %decayed_sum dim 1 : ${ALL} -> !final_sum
    %out = func.call @divide(%sum, %total) : (!final_sum, !final_total) -> !out
    tile.store %out, %outputs[%b, %h, %i, %c0] : !out, !outputs
  }
  $end
  return
}

// A tile's first row, how many keys all its queries see, and how many any sees.
func.func private @place(%tile: index, %seq: index, %kv_seq: index) -> (index, index, index) {
  $if !CAUSAL
  return %tile, %kv_seq, %kv_seq : index, index, index
  $else
  %c1 = arith.constant 1 : index
  %shift = arith.subi %kv_seq, %seq : index
  %first_sees = arith.addi %shift, %c1 : index
  $if FOLD > 1
  return %tile, %first_sees, %kv_seq : index, index, index
  $else
  // The longest tiles come first.
  %c0 = arith.constant 0 : index
  %bm = arith.constant ${BM} : index
  %last_row = arith.subi %seq, %c1 : index
  %from_end = arith.subi %last_row, %tile : index
  %ahead = arith.maxsi %from_end, %c0 : index
  %number = arith.divui %ahead, %bm : index
  %i = arith.muli %number, %bm : index
  %common = arith.addi %i, %first_sees : index
  %next_i = arith.addi %i, %bm : index
  %reach = arith.addi %next_i, %shift : index
  %end = arith.minsi %reach, %kv_seq : index
  return %i, %common, %end : index, index, index
  $end
  $end
}

// Beyond 2^26, rounding the largest exponent could make its weight overflow. Only
// the largest scores count there, so the next power of two serves, and is exact.
func.func private @choose_factor(%factor: f32, %exponent: !row) -> !row {
  %fraction = arith.constant 0x007FFFFF : i32
  %power_only = arith.constant 0x7F800000 : i32
  %bits = arith.bitcast %factor : f32 to i32
  %raised = arith.addi %bits, %fraction : i32
  %power_bits = arith.andi %raised, %power_only : i32
  %power = arith.bitcast %power_bits : i32 to f32
  %powers = tensor.splat %power : !row
  %factors = tensor.splat %factor : !row
  %limit = arith.constant dense<67108864.0> : !row
  %magnitude = math.absf %exponent : !row
  %is_huge = arith.cmpf ogt, %magnitude, %limit : !row
  %chosen = arith.select %is_huge, %powers, %factors : tensor<${BM}xi1>, !row
  return %chosen : !row
}

// Weights are powers of two, relative to the largest so far, whose exponent is
// the second result.
func.func private @weigh(%scores: !scores, %old_max: !row) -> (!scores, !row) {
  %scale = arith.constant ${POSITIVE_SCALE ? SCALE : "1.0"} : f32
  %log2e = arith.constant 1.44269504 : f32
  %factor = arith.mulf %scale, %log2e : f32
  %top = tile.reduce <maxnumf> %scores dim 1 : !scores -> !row
  %factors_of_rows = tensor.splat %factor : !row
  %estimate = arith.mulf %top, %factors_of_rows : !row
  %top_factor = func.call @choose_factor(%factor, %estimate) : (f32, !row) -> !row
  %top_exponent = arith.mulf %top, %top_factor : !row
  %max = arith.maxnumf %old_max, %top_exponent : !row
  %row_factor = func.call @choose_factor(%factor, %max) : (f32, !row) -> !row
  %factors = tile.broadcast %row_factor dim 1 : !row -> !scores
  %offset = arith.negf %max : !row
  %offsets = tile.broadcast %offset dim 1 : !row -> !scores
  %exponents = math.fma %scores, %factors, %offsets : !scores
  %weights = math.exp2 %exponents fastmath<afn> : !scores
  return %weights, %max : !scores, !row
}

// The largest weight is about 1, so only a query without keys has a tiny total.
func.func private @divide(%sum: !final_sum, %total: !final_total) -> !out {
  %one = arith.constant dense<1.0> : !final_total
  %least = arith.constant dense<1.0e-30> : !final_total
  %divisor = arith.maxnumf %total, %least : !final_total
  %share = arith.divf %one, %divisor ${OUT != "f32" ? "fastmath<afn>" : ""} : !final_total
  %shares = tile.broadcast %share dim 1 : !final_total -> !final_sum
  %mean = arith.mulf %sum, %shares : !final_sum
  $if OUT != "f32"
  %out = arith.truncf %mean : !final_sum to !out
  $end
  return ${OUT != "f32" ? "%out" : "%mean"} : !out
}

// Hides all but the first %seen keys from a head's first query in the tile, which
// starts at row %i. Under a causal mask each further query sees one more.
func.func private @mask(%seen: index, %i: index) -> !mask {
  %count = arith.index_cast %seen : index to i32
  %counts = tensor.splat %count : !places
  $if CAUSAL
  %row = tile.iota dim 0 : !places
  $if FOLD > 1
  %first = arith.index_cast %i : index to i32
  %firsts = tensor.splat %first : !places
  %folded = arith.addi %firsts, %row : !places
  %seq = arith.constant dense<${SEQ}> : !places
  %query = arith.remui %folded, %seq : !places
  $end
  %limits = arith.addi %counts, ${FOLD > 1 ? "%query" : "%row"} : !places
  $end
  %key = tile.iota dim 1 : !places
  %is_seen = arith.cmpi slt, %key, ${CAUSAL ? "%limits" : "%counts"} : !places
  return %is_seen : !mask
}

$if DYNAMIC
func.func private @check_sizes(%q: !q, %k: !kv, %v: !kv, %o: !o) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %axis = %c0 to %c3 step %c1 {
    %q_size = memref.dim %q, %axis : !q
    %k_size = memref.dim %k, %axis : !kv
    %v_size = memref.dim %v, %axis : !kv
    %o_size = memref.dim %o, %axis : !o
    %o_agrees = arith.cmpi eq, %q_size, %o_size : index
    %v_agrees = arith.cmpi eq, %k_size, %v_size : index
    cf.assert %o_agrees, "q and o differ in shape"
    cf.assert %v_agrees, "k and v differ in shape"
  }
  %batch = memref.dim %q, %c0 : !q
  %kv_batch = memref.dim %k, %c0 : !kv
  %batch_agrees = arith.cmpi eq, %batch, %kv_batch : index
  cf.assert %batch_agrees, "q and k disagree on the batch"
  %heads = memref.dim %q, %c1 : !q
  %kv_heads = memref.dim %k, %c1 : !kv
  %some_heads = arith.maxsi %kv_heads, %c1 : index
  %group = arith.divui %heads, %some_heads : index
  %grouped = arith.muli %group, %kv_heads : index
  %divides = arith.cmpi eq, %grouped, %heads : index
  cf.assert %divides, "the heads of k do not divide those of q"
  return
}
$end
