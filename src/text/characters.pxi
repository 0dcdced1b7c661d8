# A document with all of its characters kept: for their n-grams, and for Unicode tokens.
#
# One pass writes the text as UTF-8, with a run of white space as one space, and notes the
# span and the kind of each character. Tokens and n-grams are then spans of that text.
# Word lengths defeat the branch predictor, so the loops over characters have no branches.

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

# After each kind of token, which kinds of character begin a new one, as bits.
cdef uint8_t BEGINNERS[3]
BEGINNERS[<int>SPACE] = 1 << LETTER | 1 << SINGLE | 1 << MARK
BEGINNERS[<int>LETTER] = 1 << SINGLE
BEGINNERS[<int>SINGLE] = 1 << LETTER | 1 << SINGLE


@cython.final
@cython.internal
cdef class Characters:
    """The characters of the document last read.

    If `padded`, they begin and end with a space, and all white space is a plain space.
    Otherwise the ends, and white space that stands alone, are as they were written.
    """

    cdef bint lowercase, padded
    cdef Buffer text, spans, kinds, spaces, ngrams
    cdef Py_ssize_t count, size, n_words, longest_word

    def __cinit__(self, bint lowercase, bint padded):
        self.lowercase, self.padded = lowercase, padded
        self.text, self.spans, self.kinds = Buffer(), Buffer(), Buffer()
        self.spaces, self.ngrams = Buffer(), Buffer()

    cdef int read(self, Document document) except -1 nogil:
        cdef Py_ssize_t most = document.length + 2
        self.text.reserve(most if document.form == ASCII else 4 * most)
        self.spans.reserve(most * sizeof(Span))
        self.kinds.reserve(most)
        if document.form == UCS4:
            spell_characters(self, <const uint32_t*>document.data, document.length)
        elif document.form == UCS2:
            spell_characters(self, <const uint16_t*>document.data, document.length)
        else:
            spell_characters(self, <const uint8_t*>document.data, document.length)
        return 0

    cdef uint64_t fingerprint(self) noexcept nogil:
        """Return a hash of the text, the same in every process."""
        cdef uint64_t state = self.size
        cdef Py_ssize_t i = 0
        memset(self.text.data + self.size, 0, 8)
        while i < self.size:
            state = fold(state + GOLDEN_RATIO ^ load64(self.text.data + i), GOLDEN_RATIO)
            i += 8
        return fold(state, GOLDEN_RATIO)

    cdef int find_tokens(self, Buffer room, Phrases* tokens) except -1 nogil:
        """Cut padded text into runs of letters and single characters, with their marks."""
        cdef const Span* characters = <Span*>self.spans.data
        cdef const uint8_t* kinds = self.kinds.data
        cdef Span* spans = <Span*>room.reserve((self.count + 1) * sizeof(Span))
        cdef Py_ssize_t i, count = 0
        cdef uint8_t kind, within = SPACE
        for i in range(1, self.count):
            # As if a token began here. It stands only if `count` then moves on.
            kind = kinds[i]
            spans[count].start = characters[i].start
            count += BEGINNERS[within] >> kind & 1
            if kind == MARK:
                kind = max(within, <uint8_t>LETTER)
            within = kind
        spans[count].start = self.size
        for i in range(count):
            spans[i].stop = spans[i + 1].start - (
                self.text.data[spans[i + 1].start - 1] == c" "
            )
        tokens[0] = Phrases(self.text.data, spans, spans, count)
        return 0

    cdef inline Phrases runs(self, Py_ssize_t n) noexcept nogil:
        """Return every run of n characters, of which there must be so many."""
        cdef const Span* spans = <Span*>self.spans.data
        return Phrases(self.text.data, spans, spans + n - 1, self.count - n + 1)

    cdef int find_words(self) except -1 nogil:
        """List the spaces of padded text. A word takes in the space on either side."""
        cdef int32_t* spaces = <int32_t*>self.spaces.reserve(self.count * sizeof(int32_t))
        cdef const uint8_t* kinds = self.kinds.data
        cdef Py_ssize_t i, count = 0, longest = 0
        for i in range(self.count):
            spaces[count] = i
            count += kinds[i] == SPACE
        for i in range(1, count):
            longest = max(longest, spaces[i] - spaces[i - 1] + 1)
        self.n_words, self.longest_word = max(count - 1, 0), longest
        return 0

    cdef int runs_in_words(
        self, Py_ssize_t n, bint short_words, Phrases* runs
    ) except -1 nogil:
        """Find the runs of n characters in each word and, if asked, the shorter words."""
        cdef const Span* characters = <Span*>self.spans.data
        cdef const int32_t* spaces = <int32_t*>self.spaces.data
        cdef Span* spans = <Span*>self.ngrams.reserve(
            (self.count + self.n_words) * sizeof(Span)
        )
        cdef Py_ssize_t word, i, length, size, count = 0
        for word in range(self.n_words):
            length = spaces[word + 1] - spaces[word] + 1
            size = min(n, length) if short_words else n
            for i in range(spaces[word], spaces[word] + length - size + 1):
                spans[count] = Span(characters[i].start, characters[i + size - 1].stop)
                count += 1
        runs[0] = Phrases(self.text.data, spans, spans, count)
        return 0


cdef void spell_characters(
    Characters out, const CodePoint* source, Py_ssize_t length
) noexcept nogil:
    cdef const Spelling* table = SPELLINGS[<int>ALL_KEPT][out.lowercase]
    cdef uint8_t* text = out.text.data
    cdef uint8_t* kinds = out.kinds.data
    cdef Span* spans = <Span*>out.spans.data
    cdef bint padded = out.padded, after_space = padded, kept
    cdef Py_ssize_t i, width, count = padded, size = padded
    cdef uint32_t character
    cdef uint8_t kind
    text[0], spans[0], kinds[0] = c" ", Span(0, 1), SPACE
    for i in range(length):
        character = source[i]
        if CodePoint is uint32_t and character >= PLANE:
            kind = kind_of(character)
            width = spell(character, ALL_KEPT, out.lowercase, text + size)
        else:
            kind, width = KINDS[character], table[character].size
            memcpy(text + size, &table[character], sizeof(Spelling))
        if not padded and (character != c" ") & (kind == SPACE):
            if i + 1 == length or kind_of(source[i + 1]) != SPACE:
                width = encode(character, text + size)
        spans[count], kinds[count] = Span(size, size + width), kind
        kept = not (after_space & (kind == SPACE))
        count, size, after_space = count + kept, size + (width & -kept), kind == SPACE
    if padded and not after_space:
        text[size], spans[count], kinds[count] = c" ", Span(size, size + 1), SPACE
        count, size = count + 1, size + 1
    if padded and count == 1:  # there is nothing to pad
        count = size = 0
    out.count, out.size = count, size
