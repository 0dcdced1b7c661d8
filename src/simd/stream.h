/* The non-zeros of CSR rows, one at a time.
 *
 * Counting and scoring wait on memory, so a check inside their loops is free, where a pass
 * of its own costs a quarter of their time. The usual matrices are therefore read in place.
 * Such a reading accepts only plain cases and reports no faults: at its first doubt the
 * caller goes on to the next reading, and in the end to checked batches. */
#pragma once

#include "rows.h"

typedef enum {
    CHECKED,   /* a batch */
    INTEGERS,  /* in place: int64 that are not negative */
    FLOATS,    /* in place: finite float64 that are not negative */
    ASCENDING, /* in place: values that are all read as 1, in sorted rows */
    STAMPED,   /* the same in any order, with no column twice in a row */
    N_READINGS
} Reading;

typedef struct {
    Array starts;
    const int32_t *columns;
    const char *values;
    int64_t n_rows, end;    /* no row may reach past `end` */
    uint64_t lowest, range; /* of a plain value's bits */
    int64_t n_columns, previous;
    Stamps stamps;
    Upcoming next; /* the batch after this one */
} Stream;

static Reading first_reading(const Matrix *m) {
    const Array *v = &m->values;
    if (!m->starts.data || m->columns.type != I32 || v->step != 8) return CHECKED;
    if (v->type != I64 && v->type != F64) return CHECKED;
    if (m->domain == THRESHOLDED && !(m->threshold >= 0 && m->threshold < 0x1p53))
        return CHECKED;
    if (m->domain == THRESHOLDED || m->domain == BINARY) return ASCENDING;
    return v->type == I64 ? INTEGERS : FLOATS;
}

static Reading next_reading(Reading how, Batch *batch) {
    return how == ASCENDING && reserve_stamps(batch) ? STAMPED : CHECKED;
}

/* X(how, ...) for each reading in place. Each copy of a loop should be a function of its
 * own: inlined side by side, they run the compiler out of registers. */
#define FOR_EACH_IN_PLACE(X, ...)                                                      \
    X(INTEGERS, __VA_ARGS__) X(FLOATS, __VA_ARGS__) X(ASCENDING, __VA_ARGS__)          \
    X(STAMPED, __VA_ARGS__)

/* Numbers that are not negative are ordered as their bits are, in both types. */
static uint64_t bits_in(Type type, double x) {
    return type == F64 ? bits_of(fabs(x)) : x < 0x1p63 ? (uint64_t)x : 1ull << 63;
}

/* The whole of the batch's matrix. A loop may read `margin` columns past a row's end. */
static Stream stream_in_place(const Batch *batch, int64_t margin) {
    const Matrix *m = batch->matrix;
    const Array *v = &m->values, *c = &m->columns;
    uint64_t lowest = 0, above = bits_in(v->type, INFINITY);
    if (m->domain == THRESHOLDED) lowest = bits_in(v->type, m->threshold) + 1;
    if (m->domain == BINARY) lowest = bits_in(v->type, 1), above = lowest + 1;
    return (Stream){
        .starts = m->starts, .columns = (const int32_t *)c->data, .values = v->data,
        .n_rows = m->n_rows, .end = m->n_stored - margin, .n_columns = m->n_columns,
        .lowest = lowest, .range = above - lowest, .stamps = batch->stamps,
    };
}

INLINE Stream stream_of_batch(const Batch *batch, Upcoming next) {
    return (Stream){
        .starts = {(const char *)batch->starts, I64, 8}, .n_rows = batch->n_rows,
        .columns = batch->columns, .values = (const char *)batch->values, .next = next,
    };
}

/* Find the non-zeros of row r. Returns 0 in doubt. */
INLINE int begin_row(const Reading how, Stream *s, int64_t r, int64_t *i, int64_t *stop) {
    *i = index_at(&s->starts, r), *stop = index_at(&s->starts, r + 1);
    if (how == ASCENDING) s->previous = -1;
    if (how == STAMPED) next_stamp(&s->stamps);
    return how == CHECKED || (0 <= *i && *i <= *stop && *stop <= s->end);
}

/* Ask for eight non-zeros that come well after non-zero i. */
INLINE void read_ahead(const Reading how, const Stream *s, int64_t i) {
    Upcoming here = {(uintptr_t)s->values + 2048, (uintptr_t)s->columns + 2048, 8, 4};
    prefetch_input(how == CHECKED ? s->next : here, i);
}

/* Read non-zero i, whether or not its row has had that column. Returns 0 in doubt. */
INLINE int peek(const Reading how, Stream *s, int64_t i, int64_t *column, double *value) {
    uint64_t bits;
    memcpy(&bits, s->values + 8 * i, 8);
    *column = (uint32_t)s->columns[i];
    if (how == CHECKED || how == FLOATS) memcpy(value, s->values + 8 * i, 8);
    else *value = how == INTEGERS ? (int64_t)bits : 1;
    if (how == CHECKED) return 1;

    if (RARELY(*column >= s->n_columns)) return 0;
    if (how == INTEGERS) return !RARELY((int64_t)bits < 0);
    if (how == FLOATS) return !RARELY(bits >= s->range);
    return !RARELY(bits - s->lowest >= s->range);
}

/* Read non-zero i. Returns 0 in doubt. */
INLINE int take(const Reading how, Stream *s, int64_t i, int64_t *column, double *value) {
    if (!peek(how, s, i, column, value)) return 0;
    if (how == STAMPED) return !RARELY(stamp(&s->stamps, *column));
    if (how != ASCENDING) return 1;
    if (RARELY(*column <= s->previous)) return 0;
    s->previous = *column;
    return 1;
}
