// Where the strips of strips.mlir and strips_wgrad.mlir lie, and how their
// pixels reach registers.

$if FORM == "strips"
$require (STRIDE_H == 1 || DILATION_H == 1) && (STRIDE_W == 1 || DILATION_W == 1), "an axis of a strip has a stride or a dilation"
$require !DGRAD || STRIDE_D == 1, "strips of dgrad have no stride in depth"
// Along each axis, tap t of output i reads input (i * DOWN + t - SKIP) / UP, if
// that is whole. Inputs count from START, and dgrad's taps count backwards.
// Pixels that are a dilation apart make an image of their own.
$let DOWN_D = DGRAD ? 1 : STRIDE_D
$let DOWN_H = DGRAD ? 1 : STRIDE_H
$let DOWN_W = DGRAD ? 1 : STRIDE_W
$let UP_H = STRIDE_H / DOWN_H
$let UP_W = STRIDE_W / DOWN_W
$let START_D = DGRAD ? PAD_D - (FILTER_D - 1) * DILATION_D : -PAD_D
$let REACH_H = DGRAD ? PAD_H - (FILTER_H - 1) * DILATION_H : -PAD_H
$let REACH_W = DGRAD ? PAD_W - (FILTER_W - 1) * DILATION_W : -PAD_W
// Rows start one earlier if no tap reaches the first output.
$let START_H = ceildiv(REACH_H, UP_H) - (ceildiv(REACH_H, UP_H) * UP_H - REACH_H >= FILTER_H)
$let START_W = ceildiv(REACH_W, UP_W)
$let SKIP_H = START_H * UP_H - REACH_H
$let SKIP_W = START_W * UP_W - REACH_W
// A step reads LINES rows of SPAN pixels in each plane. They reach SLOTS rows
// of WIDE outputs, from LAG rows back, and complete the first UP_H.
$let LINES = min(DOWN_H, FILTER_H)
$let WIDE = BK * UP_W
$let SPAN = ((WIDE - 1) * DOWN_W + FILTER_W - 1 - SKIP_W) / UP_W + 1
$let LAG = (FILTER_H - 1 - SKIP_H) / DOWN_H
$let SLOTS = max((FILTER_H - 1) / DOWN_H + 1, UP_H)
// A signal has no rows, so it is folded into rows of this many strips.
$let FOLD = RANK == 1 ? ceildiv(BM, DILATION_W) : 0
// Short pixels of which a block has all the channels count as one plane.
$let WHOLE_PIXELS = PLANAR && !NCHW && BN == GROUPS && DILATION_W == 1
$let IN_CELL = WHOLE_PIXELS ? INS : 1
$let OUT_CELL = WHOLE_PIXELS ? OUTS : 1
// Where a plane's pixels are neighbours, they are staged in whole words.
$let PER_WORD = ceildiv(32, bits(IN_TYPE))
$let WORD = WHOLE_PIXELS || (PLANAR && NCHW && DILATION_W == 1) ? gcd(BK * DOWN_W, PER_WORD / gcd(PER_WORD, IN_CELL)) : 1
$let LEAD = (START_W % WORD + WORD) % WORD
$let STAGED = ceildiv(LEAD + SPAN, WORD) * WORD * IN_CELL

$let STRIP = "strip floordiv (Z * BLOCKS * " + DILATION_W + ")"
$let PLANE = "(strip floordiv (BLOCKS * " + DILATION_W + ") mod Z)"
$let BLOCK = "(strip floordiv " + DILATION_W + " mod BLOCKS + (top + row) * " + FOLD + ")"
#inputs = affine_map<(t, row, ${PLANAR ? "c, strip, j" : "j, strip, c"})[Z, BLOCKS, top, phase] -> (
  ${STRIP}, ${PLANE} * ${DOWN_D} + t * ${DILATION_D} + ${START_D},
  ${FOLD ? 0 : "(top + row) * " + DILATION_H + " + phase + " + START_H},
  (${BLOCK} * ${BK * DOWN_W} + j floordiv ${IN_CELL}) * ${DILATION_W} + strip mod ${DILATION_W} + ${START_W - LEAD},
  c + j mod ${IN_CELL})>
#outputs = affine_map<(row, ${PLANAR ? "c, strip, i" : "i, strip, c"})[Z, BLOCKS, top, phase] -> (
  ${STRIP}, ${PLANE}, ${FOLD ? 0 : "(top + row) * " + DILATION_H + " + phase"},
  (${BLOCK} * ${WIDE} + i floordiv ${OUT_CELL}) * ${DILATION_W} + strip mod ${DILATION_W}, c + i mod ${OUT_CELL})>
$let I = DGRAD ? "y" : "x"  // What the taps read, and what has the places.
$let O = DGRAD ? "x" : "y"
!inputs = memref<${FILTER_D}x?x?x?x?x${IN_TYPE}, #tile.view>
!outputs = memref<?x?x?x?x${DGRAD ? X_TYPE : Y_TYPE}, #tile.view>
$if PLANAR
// An odd number of words from strip to strip spreads the lanes over all banks.
#staged_inputs = #tile.layout<[${FILTER_D}, ${LINES}, ${INS / IN_CELL}, ${BM}, ${STAGED}], offset = [
  d4 mod ${(ceildiv(STAGED, PER_WORD) / 2 * 2 + 1) * PER_WORD}, d3 mod ${BM}, d2 mod ${INS / IN_CELL}, d1 mod ${LINES}, d0 mod ${FILTER_D}]>
!staged_inputs = memref<${FILTER_D}x${LINES}x${INS / IN_CELL}x${BM}x${STAGED}x${IN_TYPE}, #tile.shared<#staged_inputs>>
$else
!staged_inputs = memref<${FILTER_D}x${LINES}x${SPAN}x${BM}x${INS}x${IN_TYPE}, #tile.shared>
$end
!counting_strips = (!${O}_images) -> (index, index, index, index)

// The strips across one image and in all, the rows, and the bands of SLIDE steps.
func.func private @count_strips(%out: !${O}_images) -> (index, index, index, index) {
  $repeat AXIS to 4
  %axis${AXIS} = arith.constant ${AXIS} : index
  %size${AXIS} = memref.dim %out, %axis${AXIS} : !${O}_images
  $end
  %dilation_h = arith.constant ${DILATION_H} : index
  %dilation_w = arith.constant ${DILATION_W} : index
  %wide = arith.constant ${WIDE * DILATION_W * max(FOLD, 1)} : index
  %high = arith.constant ${SLIDE * UP_H * DILATION_H} : index
  $if FOLD
  %blocks = arith.constant ${FOLD} : index
  %height = arith.ceildivui %size3, %wide : index
  $else
  %blocks = arith.ceildivui %size3, %wide : index
  %height = memref.dim %out, %axis2 : !${O}_images
  $end
  %planes = arith.muli %size0, %size1 : index
  %across = arith.muli %blocks, %dilation_w : index
  %strips = arith.muli %planes, %across : index
  %in_phase = arith.ceildivui %height, %high : index
  %bands = arith.muli %in_phase, %dilation_h : index
  return %blocks, %strips, %height, %bands : index, index, index, index
}

// Those of a band's steps that read more than padding.
func.func private @find_real_steps(%top_line: index, %phase: index, %steps: index, %height: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  $if FOLD
  return %c0, %steps : index, index
  $else
  %dilation = arith.constant ${DILATION_H} : index
  %advance = arith.constant ${DOWN_H * DILATION_H} : index
  %before = arith.constant ${-START_H} : index
  %more_lines = arith.constant ${LINES - 1} : index
  %dilated = arith.muli %top_line, %dilation : index
  %top = arith.addi %dilated, %phase : index
  %to_image = arith.subi %before, %top : index
  %distance0 = arith.subi %to_image, %more_lines : index
  %distance1 = arith.addi %to_image, %height : index
  $repeat N to 2
  %ahead${N} = arith.maxsi %distance${N}, %c0 : index
  %count${N} = arith.ceildivui %ahead${N}, %advance : index
  %step${N} = arith.minsi %count${N}, %steps : index
  $end
  return %step0, %step1 : index, index
  $end
}

// Shows a band. Also gives its first row and how many it has, and three steps:
// the first and the end of those that read real pixels, and the end of all.
!viewing_band = (!${I}_images, !${O}_images, index) -> (!inputs, !outputs, index, index, index, index, index)
func.func private @view_band(%in: !${I}_images, %out: !${O}_images, %band: index)
    -> (!inputs, !outputs, index, index, index, index, index) {
  $repeat N to 3: %c${N} = arith.constant ${N} : index
  %depth = memref.dim %out, %c1 : !${O}_images
  %in_height = memref.dim %in, %c2 : !${I}_images
  %blocks, %strips, %height, %bands = call @count_strips(%out) : !counting_strips
  %dilation = arith.constant ${DILATION_H} : index
  %band_rows = arith.constant ${SLIDE * UP_H} : index
  %band_lines = arith.constant ${SLIDE * DOWN_H} : index
  %phase = arith.remui %band, %dilation : index
  %number = arith.divui %band, %dilation : index
  %top = arith.muli %number, %band_rows : index
  %top_line = arith.muli %number, %band_lines : index
  %below_phase = arith.subi %height, %phase : index
  %in_phase = arith.ceildivsi %below_phase, %dilation : index
  %left = arith.subi %in_phase, %top : index
  %some = arith.maxsi %left, %c0 : index
  %rows = arith.minsi %some, %band_rows : index
  %lag = arith.constant ${LAG} : index
  %up = arith.constant ${UP_H} : index
  %lagging = arith.addi %rows, %lag : index
  %steps = arith.ceildivui %lagging, %up : index
  %begin, %end = call @find_real_steps(%top_line, %phase, %steps, %in_height) : (index, index, index, index) -> (index, index)

  %lines = arith.constant ${(SLIDE + LAG + 1) * DOWN_H} : index
  %span = arith.constant ${STAGED} : index
  %wide = arith.constant ${WIDE * OUT_CELL} : index
  %ins = arith.constant ${GROUPS * GROUP_IN / IN_CELL} : index
  %outs = arith.constant ${GROUPS * GROUP_OUT / OUT_CELL} : index
  %inputs = tile.view %in sizes (%lines, ${PLANAR ? "%ins, %strips, %span" : "%span, %strips, %ins"})
    map #inputs[%depth, %blocks, %top_line, %phase] : !${I}_images -> !inputs
  %outputs = tile.view %out sizes (%rows, ${PLANAR ? "%outs, %strips, %wide" : "%wide, %strips, %outs"})
    map #outputs[%depth, %blocks, %top, %phase] : !${O}_images -> !outputs
  return %inputs, %outputs, %top, %rows, %begin, %end, %steps : !inputs, !outputs, index, index, index, index, index
}

func.func private @stage_inputs(%inputs: !inputs, %step: index, %strip: index, %group: index, %staged: !staged_inputs) {
  %c0 = arith.constant 0 : index
  %down = arith.constant ${DOWN_H} : index
  %channels = arith.constant ${GROUP_IN} : index
  %line = arith.muli %step, %down : index
  %first = arith.muli %group, %channels : index
  tile.copy %inputs[%c0, %line, ${PLANAR ? "%first, %strip, %c0" : "%c0, %strip, %first"}] to %staged : !inputs to !staged_inputs
  return
}

// The operands of every staged pixel, by plane, line and column.
$let PIXELS = FILTER_D * LINES * SPAN * OPERANDS
func.func private @load_pixels(%staged: !staged_inputs) -> (${list("!pixel", 0, PIXELS)}) {
  $repeat N to max(max(FILTER_D, LINES), max(STAGED, INS)): %c${N} = arith.constant ${N} : index
  $repeat N to PIXELS / PARTS
  $let AT = N / PIECES
  $let LINE = "%c" + AT / SPAN / LINES + ", %c" + AT / SPAN % LINES
  $let COLUMN = "%c" + (LEAD + AT % SPAN) * IN_CELL
  $let CHANNEL = "%c" + N % PIECES * GROUP_IN
  $let LOADED = "tensor<" + BM + "x" + INS / PIECES + "x" + IN_TYPE + ">"
  $if PLANAR
  %${DIRECT ? "channels" : "in"}${N} = tile.load %staged[${LINE}, ${CHANNEL}, %c0, ${COLUMN}] dims [3, ${WHOLE_PIXELS ? 4 : 2}] : !staged_inputs -> ${LOADED}
  $else
  %${DIRECT ? "channels" : "in"}${N} = tile.load %staged[${LINE}, ${COLUMN}, %c0, ${CHANNEL}] : !staged_inputs -> ${LOADED}
  $end
  $if DIRECT
  ${list("%in*", N * PARTS, (N + 1) * PARTS)} = call @unpack_pixel(%channels${N}) : (${LOADED}) -> (${list("!pixel", 0, PARTS)})
  $end
  $end
  return ${list("%in*", 0, PIXELS)} : ${list("!pixel", 0, PIXELS)}
}
$end
