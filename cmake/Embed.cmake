# The script behind tensorsift_embed().
file(READ ${INPUT} text)
file(WRITE ${OUTPUT} "namespace tensorsift {
const char* ${FUNCTION}() { return R\"embedded(${text})embedded\"; }
}
")
