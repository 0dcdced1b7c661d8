# Text beyond ASCII, as UTF-8 in which all but word characters are spaces.
#
# Case and the class \w come from the running interpreter, so they follow its version of
# Unicode exactly as `str.lower` and `re` do.

from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy


cdef extern from "Python.h" nogil:
    bint is_alphanumeric "Py_UNICODE_ISALNUM" (uint32_t character)
    uint32_t to_lower "Py_UNICODE_TOLOWER" (uint32_t character)

cdef enum:
    PLANE = 0x10000

ctypedef fused CodePoint:
    uint8_t
    uint16_t
    uint32_t

# What a character of the basic plane becomes.
cdef struct Spelling:
    uint8_t utf8[3]
    uint8_t size

cdef Spelling SPELLINGS[2][PLANE]  # as written, and in lower case


cdef inline bint needs_full_lowering(str text) except -1:
    """Tell whether `str.lower` may do more than map each character to one other.

    Capital sigma depends on its neighbours, and dotted capital I becomes two characters.
    """
    return "\u03a3" in text or "\u0130" in text


cdef void prepare_spellings(bint lowercase) noexcept:
    """Fill a table on first use. The GIL keeps other threads out meanwhile."""
    cdef Spelling* table = SPELLINGS[lowercase]
    cdef uint8_t utf8[4]
    cdef uint32_t character
    if table[0].size:
        return
    for character in range(PLANE):
        table[character].size = spell(character, lowercase, utf8)
        memcpy(table[character].utf8, utf8, 3)


cdef int spell(uint32_t character, bint lowercase, uint8_t* utf8) noexcept nogil:
    """Write the one to four bytes that stand for a character, and return how many."""
    if lowercase:
        character = to_lower(character)
    if not (is_alphanumeric(character) or character == c"_"):
        character = c" "
    if character < 0x80:
        utf8[0] = character
        return 1
    cdef int i, size = 2 + (character >= 0x800) + (character >= PLANE)
    for i in range(size - 1, 0, -1):
        utf8[i] = 0x80 | (character & 0x3F)
        character >>= 6
    utf8[0] = (0xFF00 >> size) | character
    return size


cdef Py_ssize_t spell_words(
    const CodePoint* text, Py_ssize_t length, bint lowercase, uint8_t* utf8
) noexcept nogil:
    """Spell out a text, in at most four bytes a character, and return its size."""
    cdef const Spelling* table = SPELLINGS[lowercase]
    cdef Py_ssize_t i, size = 0
    for i in range(length):
        if CodePoint is uint32_t and text[i] >= PLANE:
            size += spell(text[i], lowercase, utf8 + size)
        else:
            memcpy(utf8 + size, &table[text[i]], sizeof(Spelling))
            size += table[text[i]].size
    return size


cdef inline int character_size(uint8_t lead) noexcept nogil:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
