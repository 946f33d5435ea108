# The script behind tensorsift_embed().
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
file(WRITE ${OUTPUT} "namespace ${NAMESPACE} {
const char* ${FUNCTION}() {
  alignas(16) static const char kBytes[] = \"${escaped}\";
  return kBytes;
}
}
")
