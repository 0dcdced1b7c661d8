/* The innermost loops, as a table of functions per instruction set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;

    /* words.h */
    void (*scan_ascii)(const uint8_t *text, size_t size, int lowercase, uint8_t *copy,
                       uint64_t *word_bits);
} Loops;

/* The rank-th variant that this CPU runs, from the baseline up; NULL past the last. */
const Loops *supported_loops(int rank);
