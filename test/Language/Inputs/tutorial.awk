# Writes a page's programs to the files that their first lines name, its other
# lines of the language to `excerpts`, and its commands to `commands`.
/^```$/ { file = ""; next }
/^```sh$/ { file = "commands"; next }
/^```tile$/ { file = "excerpts"; isFirst = 1; next }
isFirst && /^\/\/ [a-z_0-9]+\.tile$/ { file = $2 }
{ isFirst = 0 }
file == "excerpts" { sub(/^ +/, "") }
file && NF { print > file }
