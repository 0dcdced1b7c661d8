# Sorting terms by code point: a radix sort, from the first byte on.
#
# Each term travels with its next sixteen bytes as two integers, so few go back to the
# text. Bytes are raised by one, which turns END into the smallest. The terms are
# distinct, so any two differ at or before an END, and what lies beyond it never decides.

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np


cdef extern from * nogil:
    uint64_t swap_bytes "__builtin_bswap64" (uint64_t value)
    int leading_zeros "__builtin_clzll" (uint64_t value)

cdef enum:
    FEW_TERMS = 32  # up to here, comparing all pairs beats a pass over 256 buckets

cdef uint64_t ONE_IN_EACH_BYTE = 0x0101010101010101

cdef struct Entry:
    uint64_t prefix
    uint64_t following
    int32_t number
    int32_t rank  # among the entries with the same byte, during a split

# Entries still to be sorted, whose prefixes were read at `depth`.
cdef struct Group:
    Entry* entries
    Py_ssize_t count
    Py_ssize_t depth


def group_by_initial(Terms terms not None):
    """Return the terms' numbers in order of first byte, and where each byte's group ends.

    Sorting each group with `sort_terms`, on any thread, sorts the whole.
    """
    result, sizes = np.empty(terms.count, np.int32), np.zeros(256, np.int32)
    cdef int32_t[::1] numbers = result
    cdef int32_t[::1] places = sizes
    cdef Py_ssize_t i
    cdef uint8_t initial
    with nogil:
        for i in range(terms.count):
            places[<uint8_t>(terms.term(i)[0] + 1)] += 1
        sizes_to_starts(&places[0], 256)
        for i in range(terms.count):
            initial = terms.term(i)[0] + 1
            numbers[places[initial]] = i
            places[initial] += 1
    return result, sizes


def sort_terms(Terms terms not None, int32_t[::1] numbers):
    """Put distinct numbers in the order of their terms."""
    terms.check(numbers)
    cdef Py_ssize_t i, count = numbers.shape[0]
    cdef Buffer memory = Buffer(), stack = Buffer()
    cdef Entry* entries = <Entry*>memory.reserve(2 * count * sizeof(Entry))
    cdef Entry* spare = entries + count
    # The groups that wait are disjoint, and each has at least two entries.
    cdef Group* bottom = <Group*>stack.reserve((count // 2 + 1) * sizeof(Group))
    cdef Group* top
    cdef Group group = Group(entries, count, 0)
    cdef uint64_t differing
    with nogil:
        for i in range(count):
            entries[i].number = numbers[i]
        read_prefixes(terms, group)
        top = push(bottom, group)
        while top != bottom:
            top -= 1
            group = top[0]
            differing = 0
            for i in range(group.count):
                differing |= group.entries[i].prefix ^ group.entries[0].prefix
            if not differing:
                group.depth += 8
                read_prefixes(terms, group)
                top = push(top, group)
            elif group.count <= FEW_TERMS:
                top = split_by_prefix(group, spare, top)
            else:
                top = split_by_byte(group, 56 - (leading_zeros(differing) & 56), spare, top)
        for i in range(count):
            numbers[i] = entries[i].number


cdef inline void read_prefixes(Terms terms, Group group) noexcept nogil:
    cdef Entry* entry
    cdef const uint8_t* text
    if group.depth % 16:
        for entry in group.entries[:group.count]:
            entry.prefix = entry.following
        return
    # Two short loops keep more cache misses in flight than one with dependent loads.
    for entry in group.entries[:group.count]:
        entry.prefix = <size_t>(terms.term(entry.number) + group.depth)
    for entry in group.entries[:group.count]:
        text = <uint8_t*><size_t>entry.prefix
        entry.prefix = swap_bytes(load64(text) + ONE_IN_EACH_BYTE)
        entry.following = swap_bytes(load64(text + 8) + ONE_IN_EACH_BYTE)


cdef inline Group* push(Group* top, Group group) noexcept nogil:
    top[0] = group
    return top + (group.count > 1)


cdef inline void sizes_to_starts(int32_t* places, int count) noexcept nogil:
    cdef int32_t i, total = 0
    for i in range(count):
        places[i], total = total, total + places[i]


cdef Group* split_by_byte(Group group, int shift, Entry* spare, Group* top) noexcept nogil:
    """Sort a group by one byte of its prefixes, and push the ties."""
    cdef int32_t places[257]
    cdef Py_ssize_t i
    cdef uint8_t byte, lowest = 255, highest = 0
    memset(places, 0, sizeof(places))
    for i in range(group.count):
        spare[i] = group.entries[i]
        byte = spare[i].prefix >> shift
        spare[i].rank = places[byte]
        places[byte] += 1
        lowest, highest = min(lowest, byte), max(highest, byte)
    sizes_to_starts(places + lowest, highest - lowest + 2)
    for i in range(group.count):
        byte = spare[i].prefix >> shift
        group.entries[places[byte] + spare[i].rank] = spare[i]
    for i in range(lowest, highest + 1):
        top = push(
            top, Group(group.entries + places[i], places[i + 1] - places[i], group.depth)
        )
    return top


cdef Group* split_by_prefix(Group group, Entry* spare, Group* top) noexcept nogil:
    """Sort a small group by its whole prefixes, with no branch on them; push the ties."""
    cdef uint8_t ties[FEW_TERMS]
    cdef Py_ssize_t i, j, rank
    memset(ties, 0, sizeof(ties))
    memcpy(spare, group.entries, group.count * sizeof(Entry))
    for i in range(group.count):
        rank = 0
        for j in range(group.count):
            rank += spare[j].prefix < spare[i].prefix
        spare[i].rank = rank
    for i in range(group.count):
        rank = spare[i].rank
        group.entries[rank + ties[rank]] = spare[i]
        ties[rank] += 1
    for i in range(group.count):
        top = push(top, Group(group.entries + i, ties[i], group.depth))
    return top
