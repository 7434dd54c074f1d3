$param ROWS = 128 in [64, 256]
$param T = f16
$let HALF = (ROWS + 1) / 2 * -3 % 7
$require ROWS >= 32 && T != "i8", "too few: " + ROWS
$if T == "f32" || !(HALF < 0)
a
$elif ROWS > 1
!t = tensor<${max(ROWS, 2)}x${ROWS > 1 ? T : "f32"}> // ${x}
$else
"${T}\""
$end
