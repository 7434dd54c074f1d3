# Writes a page's programs to the files that their first lines name, its other
# lines of tile IR to `excerpts`, and its commands to `commands`.
/^```$/ { file = ""; next }
/^```sh$/ { file = "commands"; next }
/^```mlir$/ { file = "excerpts"; isFirst = 1; next }
isFirst && /^\/\/ [a-z_0-9]+\.mlir$/ { file = $2 }
{ isFirst = 0 }
file == "excerpts" { sub(/^ +/, "") }
file && NF { print > file }
