/* One instruction set's table of loops. The build defines VARIANT and LANES. */
#include "loops.h"

#include "words.h"

const Loops VARIANT = {
    .name = LANES == 8 ? "avx512" : LANES == 4 ? "avx2" : "baseline",
    .scan_ascii = scan_ascii,
};
