$param A = ?
${A}
