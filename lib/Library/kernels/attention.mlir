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
$let FOLDED = FOLD == 1 ? HEADS + "x" + SEQ : HEADS / FOLD + "x" + SEQ * FOLD
!q = memref<${BATCH}x${HEADS}x${SEQ}x${DIM}x${DTYPE}>
!kv = memref<${BATCH}x${KV_HEADS}x${KV_SEQ}x${DIM}x${DTYPE}>
!o = memref<${BATCH}x${HEADS}x${SEQ}x${DIM}x${OUT}>
!queries = memref<${BATCH}x${FOLDED}x${DIM}x${DTYPE}>
!outputs = memref<${BATCH}x${FOLDED}x${DIM}x${OUT}>
!q_tile = memref<${BM}x${D}x${T}, #tile.shared>
!kv_tile = memref<${BN}x${D}x${T}, #tile.shared>
!scores = tensor<${BM}x${BN}xf32>
!places = tensor<${BM}x${BN}xi32>
!acc = tensor<${BM}x${D}xf32>
!row = tensor<${BM}xf32>

func.func @attention(%q: !q, %k: !kv, %v: !kv, %o: !o) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %bm = arith.constant ${BM} : index
  %bn = arith.constant ${BN} : index
  %batch = memref.dim %q, %c0 : !q
  %seq = memref.dim %q, %c2 : !q
  %kv_heads = memref.dim %k, %c1 : !kv
  %kv_seq = memref.dim %k, %c2 : !kv
  $if FOLD > 1
  $let STRIDES = "[" + HEADS * SEQ * DIM + ", " + FOLD * SEQ * DIM + ", " + DIM + ", 1]"
  $let SIZES = "[" + (BATCH == "?" ? "%batch" : BATCH) + ", " + HEADS / FOLD + ", " + FOLD * SEQ + ", " + DIM + "]"
  %queries = memref.reinterpret_cast %q to offset: [0], sizes: ${SIZES}, strides: ${STRIDES} : !q to !queries
  %outputs = memref.reinterpret_cast %o to offset: [0], sizes: ${SIZES}, strides: ${STRIDES} : !o to !outputs
  $else
  %queries = memref.cast %q : !q to !queries
  %outputs = memref.cast %o : !o to !outputs
  $end
  %heads = memref.dim %queries, %c1 : !queries
  %rows = memref.dim %queries, %c2 : !queries
  %some_heads = arith.maxsi %kv_heads, %c1 : index
  %group = arith.divui %heads, %some_heads : index
  $if BATCH == "?" || HEADS == "?" || SEQ == "?" || KV_HEADS == "?" || KV_SEQ == "?"
  func.call @check_sizes(%q, %k, %v, %o) : (!q, !kv, !kv, !o) -> ()
  $end

  $if SPLIT > 1
  // Each part of the keys leaves its maximum, its total weight and its sum.
  $let PARTS = "?x?x" + SPLIT + "x?x"
  %maxima = memref.alloc(%batch, %heads, %rows) : memref<${PARTS}f32>
  %totals = memref.alloc(%batch, %heads, %rows) : memref<${PARTS}f32>
  %sums = memref.alloc(%batch, %heads, %rows) : memref<${PARTS}${D}xf32>
  %split = arith.constant ${SPLIT} : index
  %steps = arith.ceildivui %kv_seq, %bn : index
  %part_steps = arith.ceildivui %steps, %split : index
  %part_keys = arith.muli %part_steps, %bn : index
  tile.grid (%b, %h, %part, %tile) to (%batch, %heads, %split, %rows) step (1, 1, 1, ${BM}) warps ${WARPS} {
  $else
  tile.grid (%b, %h, %tile) to (%batch, %heads, %rows) step (1, 1, ${BM}) warps ${WARPS} {
  $end
    // Every query of the tile sees the keys below %common, and none sees %end.
    $if CAUSAL && FOLD == 1
    %last_row = arith.subi %rows, %c1 : index
    %from_end = arith.subi %last_row, %tile : index
    %ahead = arith.maxsi %from_end, %c0 : index
    %number = arith.divui %ahead, %bm : index
    %i = arith.muli %number, %bm : index  // The longest tiles come first.
    %shift = arith.subi %kv_seq, %seq : index
    %diagonal = arith.addi %i, %shift : index
    %common = arith.addi %diagonal, %c1 : index
    %reach = arith.addi %diagonal, %bm : index
    %end = arith.minsi %reach, %kv_seq : index
    $elif CAUSAL
    %i = arith.addi %tile, %c0 : index
    %shift = arith.subi %kv_seq, %seq : index
    %common = arith.addi %shift, %c1 : index
    $end
    $let I = CAUSAL ? "%i" : "%tile"
    $let COMMON = CAUSAL ? "%common" : "%kv_seq"
    $let END = CAUSAL && FOLD == 1 ? "%end" : "%kv_seq"
    $if SPLIT > 1
    %part_start = arith.muli %part, %part_keys : index
    %next_start = arith.addi %part_start, %part_keys : index
    %part_end = arith.minsi %next_start, ${END} : index
    $end
    %kv_head = arith.divui %h, %group : index

    %sq = tile.alloc : !q_tile
    %sk = tile.alloc : !kv_tile
    %sv = tile.alloc : !kv_tile
    tile.copy %queries[%b, %h, ${I}, %c0] to %sq : !queries to !q_tile
    $if HOLD_Q
    %held = tile.load %sq : !q_tile -> tensor<${BM}x${D}x${T}>
    $end
    %zeros = arith.constant dense<0.0> : !acc
    %nothing = arith.constant dense<0.0> : !row
    // Being finite, it gives masked scores no weight even if all are masked.
    %lowest = arith.constant dense<-3.0e38> : !row
    %result:3 = scf.for %j = ${SPLIT > 1 ? "%part_start to %part_end" : "%c0 to " + END} step %bn
        iter_args(%acc = %zeros, %max = %lowest, %total = %nothing) -> (!acc, !row, !row) {
      tile.copy %k[%b, %kv_head, %j, %c0] to %sk : !kv to !kv_tile
      tile.copy %v[%b, %kv_head, %j, %c0] to %sv : !kv to !kv_tile
      %blank = arith.constant dense<0.0> : !scores
      $if HOLD_Q
      %products = tile.gemm %held, %sk, %blank {transpose_b} : tensor<${BM}x${D}x${T}>, !kv_tile, !scores
      $else
      %products = tile.gemm %sq, %sk, %blank {transpose_b} : !q_tile, !kv_tile, !scores
      $end
      $if !POSITIVE_SCALE
      %scales = arith.constant dense<${SCALE}> : !scores
      %scaled = arith.mulf %products, %scales : !scores
      $end
      $let RAW = POSITIVE_SCALE ? "%products" : "%scaled"

      %seen = arith.subi ${COMMON}, %j : index
      %is_edge = arith.cmpi slt, %seen, %bn : index
      %scores = scf.if %is_edge -> !scores {
        %masked = func.call @mask(${RAW}, %seen, ${I}) : (!scores, index, index) -> !scores
        scf.yield %masked : !scores
      } else {
        scf.yield ${RAW} : !scores
      }

      // Weights are powers of two, relative to the largest score so far.
      %scale = arith.constant ${POSITIVE_SCALE ? SCALE : "1.0"} : f32
      %log2e = arith.constant 1.44269504 : f32
      %factor = arith.mulf %scale, %log2e : f32
      %row_factor = tensor.splat %factor : !row
      %factors = tensor.splat %factor : !scores
      %top = tile.reduce <maxnumf> %scores dim 1 : !scores -> !row
      %top_power = arith.mulf %top, %row_factor : !row
      %next_max = arith.maxnumf %max, %top_power : !row
      %offset = arith.negf %next_max : !row
      %offsets = tile.broadcast %offset dim 1 : !row -> !scores
      %powers = math.fma %scores, %factors, %offsets : !scores
      %weights = math.exp2 %powers fastmath<afn> : !scores

      // What has been summed so far shrinks as the maximum grows.
      %growth = arith.subf %max, %next_max : !row
      %decay = math.exp2 %growth fastmath<afn> : !row
      %added = tile.reduce <add> %weights dim 1 : !scores -> !row
      %next_total = math.fma %total, %decay, %added : !row
      %decays = tile.broadcast %decay dim 1 : !row -> !acc
      %decayed = arith.mulf %acc, %decays : !acc
      $if T != "f32"
      %p = arith.truncf %weights : !scores to tensor<${BM}x${BN}x${T}>
      $end
      %next = tile.gemm ${T != "f32" ? "%p" : "%weights"}, %sv, %decayed : tensor<${BM}x${BN}x${T}>, !kv_tile, !acc
      scf.yield %next, %next_max, %next_total : !acc, !row, !row
    } {tile.stages = ${STAGES}}

    $if SPLIT > 1
    tile.store %result#0, %sums[%b, %h, %part, ${I}, %c0] : !acc, memref<${PARTS}${D}xf32>
    tile.store %result#1, %maxima[%b, %h, %part, ${I}] : !row, memref<${PARTS}f32>
    tile.store %result#2, %totals[%b, %h, %part, ${I}] : !row, memref<${PARTS}f32>
  }

  $let EACH = "tensor<1x" + SPLIT + "xf32>"
  $let ALL = "tensor<1x" + SPLIT + "x" + D + "xf32>"
  tile.grid (%b, %h, %i) to (%batch, %heads, %rows) step (1, 1, 1) {
    %max = tile.load %maxima[%b, %h, %c0, %i] dims [3, 2] : memref<${PARTS}f32> -> ${EACH}
    %total = tile.load %totals[%b, %h, %c0, %i] dims [3, 2] : memref<${PARTS}f32> -> ${EACH}
    %sum = tile.load %sums[%b, %h, %c0, %i, %c0] dims [3, 2, 4] : memref<${PARTS}${D}xf32> -> ${ALL}
    %top = tile.reduce <maxnumf> %max dim 1 : ${EACH} -> tensor<1xf32>
    %tops = tile.broadcast %top dim 1 : tensor<1xf32> -> ${EACH}
    %growth = arith.subf %max, %tops : ${EACH}
    %decay = math.exp2 %growth fastmath<afn> : ${EACH}
    %decays = tile.broadcast %decay dim 2 : ${EACH} -> ${ALL}
    %decayed_total = arith.mulf %total, %decay : ${EACH}
    %decayed_sum = arith.mulf %sum, %decays : ${ALL}
    %whole_total = tile.reduce <add> %decayed_total dim 1 : ${EACH} -> tensor<1xf32>
    %whole_sum = tile.reduce <add> %decayed_sum dim 1 : ${ALL} -> tensor<1x${D}xf32>
    $end

    // The largest weight is about 1, so only a query without keys has less.
    $let ROW = "tensor<" + (SPLIT > 1 ? 1 : BM) + "xf32>"
    $let TILE = "tensor<" + (SPLIT > 1 ? 1 : BM) + "x" + D + "x"
    %one = arith.constant dense<1.0> : ${ROW}
    %least = arith.constant dense<1.0e-30> : ${ROW}
    %divisor = arith.maxnumf ${SPLIT > 1 ? "%whole_total" : "%result#2"}, %least : ${ROW}
    %share = arith.divf %one, %divisor ${OUT != "f32" ? "fastmath<afn>" : ""} : ${ROW}
    %shares = tile.broadcast %share dim 1 : ${ROW} -> ${TILE}f32>
    %mean = arith.mulf ${SPLIT > 1 ? "%whole_sum" : "%result#0"}, %shares : ${TILE}f32>
    $if OUT != "f32"
    %out = arith.truncf %mean : ${TILE}f32> to ${TILE}${OUT}>
    $end
    tile.store ${OUT != "f32" ? "%out" : "%mean"}, %outputs[%b, %h, ${SPLIT > 1 ? "%i" : I}, %c0] : ${TILE}${OUT}>, !outputs
  }
  return
}

// Hides all but the first %seen keys from a head's first query in the tile, which
// starts at row %i. Under a causal mask each further query sees one more.
func.func private @mask(%scores: !scores, %seen: index, %i: index) -> !scores {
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
  %hidden = arith.constant dense<0xFF800000> : !scores
  %masked = arith.select %is_seen, %scores, %hidden : tensor<${BM}x${BN}xi1>, !scores
  return %masked : !scores
}

$if BATCH == "?" || HEADS == "?" || SEQ == "?" || KV_HEADS == "?" || KV_SEQ == "?"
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
