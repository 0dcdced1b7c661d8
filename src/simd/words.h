/* Finding the word characters of ASCII text. */
#pragma once

#include "loops.h"

/* Copy text, lower-cased if asked, and set bit i of word_bits where byte i is in \w. */
static void scan_ascii(const uint8_t *text, size_t size, int lowercase, uint8_t *copy,
                       uint64_t *word_bits) {
    for (size_t i = 0; i < size; i++) {
        uint8_t c = text[i];
        int letter = (uint8_t)((c | 32) - 'a') < 26;
        uint64_t word = letter || (uint8_t)(c - '0') < 10 || c == '_';
        copy[i] = letter && lowercase ? c | 32 : c;
        word_bits[i / 64] = (i % 64 ? word_bits[i / 64] : 0) | word << i % 64;
    }
}
