/* The way into any matrix that a caller may pass.
 *
 * A batch small enough for L1 is widened to float64 values and int32 columns and checked,
 * in loops that vectorise. Every other loop therefore exists for one dtype only, and can
 * trust what it reads. The checks only raise a suspicion; scalar code then decides. */
#pragma once

#include <math.h>

#include "loops.h"
#include "vector.h"

enum { DENSE_BATCH = 2048 }; /* values, unless rows are longer */

static int fail(Batch *batch, FaultKind kind, int64_t row, int64_t column, double value) {
    batch->fault = (Fault){kind, row, column, value};
    return 0;
}

static int reserve(Batch *batch, size_t size) {
    if (size + LOOKAHEAD <= batch->capacity) return 1;
    free(batch->values), free(batch->columns);
    batch->capacity = size + size / 2 + LOOKAHEAD;
    batch->values = malloc(batch->capacity * sizeof(double));
    batch->columns = malloc(batch->capacity * sizeof(int32_t));
    return (batch->values && batch->columns) || fail(batch, NO_MEMORY, 0, 0, 0);
}

INLINE uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof x);
    return bits;
}

/* Before AVX-512 no vector instruction converts an int64, the usual type of counts. Below
 * 2**52 it is the mantissa of 2**52 + itself. Returns whether all were in that range. */
INLINE int widen_counts(const uint64_t *restrict from, int64_t n, double *restrict to) {
    uint64_t all = 0;
    for (int64_t i = 0; i < n; i++) {
        uint64_t bits = from[i] | bits_of(0x1p52);
        double x;
        memcpy(&x, &bits, sizeof x);
        to[i] = x - 0x1p52;
        all |= from[i];
    }
    return all >> 52 == 0;
}

/* to[i * to_step] = element i of the array at `from`. Returns whether all are known to be
 * finite and not negative. */
static int widen(const char *from, Type type, ptrdiff_t step, int64_t n,
                 double *restrict to, ptrdiff_t to_step) {
#define WIDEN(T, READ)                                                                 \
    if (step == sizeof(T) && to_step == 1)                                             \
        for (int64_t i = 0; i < n; i++) to[i] = READ((const T *)from)[i];              \
    else                                                                               \
        for (int64_t i = 0; i < n; i++)                                                \
            to[i * to_step] = READ *(const T *)(from + i * step);                      \
    return type >= U64
    if (type == I64 && step == 8 && to_step == 1)
        if (widen_counts((const uint64_t *)from, n, to)) return 1;
    switch (type) {
    case F64: WIDEN(double, );
    case F32: WIDEN(float, );
    case I64: WIDEN(int64_t, );
    case I32: WIDEN(int32_t, );
    case I16: WIDEN(int16_t, );
    case I8: WIDEN(int8_t, );
    case U64: WIDEN(uint64_t, );
    case U32: WIDEN(uint32_t, );
    case U16: WIDEN(uint16_t, );
    case U8: WIDEN(uint8_t, );
    default: WIDEN(uint8_t, !!);
    }
#undef WIDEN
}

INLINE int allowed(double x, Domain domain) {
    if (domain == BINARY) return x == 0 || x == 1;
    if (domain == GAPS) return !isinf(x);
    return isfinite(x) && (domain != COUNTS || x >= 0);
}

/* Whether all values are surely allowed. -0.0 raises a false alarm. */
INLINE int plausible(const double *values, int64_t n, Domain domain, int known_counts) {
    const uint64_t sign = 1ull << 63, exponent_one = 1ull << 52;
    uint64_t any = 0, carry = 0;
    if (domain == BINARY) {
        for (int64_t i = 0; i < n; i++) any |= bits_of(values[i] * (1 - values[i]));
        return any == 0;
    }
    if (known_counts) return 1;
    if (domain == GAPS) {
        for (int64_t i = 0; i < n; i++) any |= fabs(values[i]) == INFINITY ? sign : 0;
        return any == 0;
    }
    for (int64_t i = 0; i < n; i++) {
        any |= bits_of(values[i]);
        carry |= (bits_of(values[i]) & ~sign) + exponent_one; /* from inf or NaN alone */
    }
    return !((carry | (domain == COUNTS ? any : 0)) & sign);
}

INLINE void apply_threshold(Batch *batch, int64_t n) {
    if (batch->matrix->domain != THRESHOLDED) return;
    double threshold = batch->matrix->threshold, *values = batch->values;
    for (int64_t i = 0; i < n; i++) values[i] = values[i] > threshold ? 1.0 : 0.0;
}

INLINE int64_t dense_batch_rows(int64_t d, int by_column) {
    /* By column, take enough rows to use the whole of each cache line. */
    int64_t n_rows = MAX(DENSE_BATCH / d, by_column ? 16 : d > 32768 ? 1 : 8) / 4 * 4;
    return MIN(MAX(n_rows, 1), BATCH_ROWS);
}

typedef struct {
    const double *values;
    int64_t n_rows, n_columns;
} Dense;

/* The rows that read_dense would give, if they need no copy; else their values are NULL. */
static Dense dense_in_place(Batch *batch, int64_t first) {
    const Matrix *m = batch->matrix;
    int64_t d = m->n_columns;
    if (m->values.type != F64 || m->values.step != 8 || m->row_step != 8 * d)
        return (Dense){NULL};
    const double *values = (const double *)m->values.data + first * d;
    int64_t n = batch->n_rows = MIN(dense_batch_rows(d, 0), m->n_rows - first);
    int plain = m->domain != THRESHOLDED && plausible(values, n * d, m->domain, 0);
    return (Dense){plain ? values : NULL, n, d};
}

/* Read rows from `first` on of a dense matrix, one after another. Returns 0 at a fault. */
static int read_dense(Batch *batch, int64_t first, int64_t stop) {
    const Matrix *m = batch->matrix;
    const Array *v = &m->values;
    int64_t d = m->n_columns;
    int by_column = labs(m->row_step) < labs(v->step), counts = 1;
    int64_t n_rows = batch->n_rows = MIN(dense_batch_rows(d, by_column), stop - first);
    if (!reserve(batch, n_rows * d)) return 0;

    const char *from = v->data + first * m->row_step;
    double *to = batch->values;
    if (m->row_step == d * v->step)
        counts = widen(from, v->type, v->step, n_rows * d, to, 1);
    else if (by_column)
        for (int64_t j = 0; j < d; j++)
            counts &= widen(from + j * v->step, v->type, m->row_step, n_rows, to + j, d);
    else
        for (int64_t r = 0; r < n_rows; r++)
            counts &= widen(from + r * m->row_step, v->type, v->step, d, to + r * d, 1);

    if (!plausible(to, n_rows * d, m->domain, counts))
        for (int64_t i = 0; i < n_rows * d; i++)
            if (!allowed(to[i], m->domain))
                return fail(batch, BAD_VALUE, first + i / d, i % d, to[i]);
    apply_threshold(batch, n_rows * d);
    return 1;
}

/* Turn a batch that read_dense has read into what read_sparse would have. */
static void drop_zeros(Batch *batch) {
    int64_t d = batch->matrix->n_columns, n = 0;
    double *values = batch->values;
    int32_t *columns = batch->columns;
    for (int64_t r = 0; r < batch->n_rows; r++) {
        const double *row = values + r * d;
        batch->starts[r] = n;
        for (int64_t j = 0; j < d;) {
            int64_t stop = MIN(j + 16, d);
            uint64_t any = stop - j < 16;
            if (!any) UNROLL for (int i = 0; i < 16; i++) any |= bits_of(row[j + i]);
            for (j = any ? j : stop; j < stop; j++) {
                double x = row[j];
                values[n] = x, columns[n] = j;
                n += bits_of(x) << 1 != 0;
            }
        }
    }
    batch->starts[batch->n_rows] = n;
    memset(columns + n, 0, LOOKAHEAD * sizeof *columns);
}

static int reserve_stamps(Batch *batch) {
    if (batch->stamps.slots) return 1;
    const Matrix *m = batch->matrix;
    int64_t n = 2, wanted = MIN(m->n_columns, 256 * MIN(m->n_stored, 4096));
    while (n < wanted) n *= 2;
    batch->stamps = (Stamps){calloc(n, sizeof(uint16_t)), n - 1, 0};
    return batch->stamps.slots != NULL;
}

INLINE void next_stamp(Stamps *stamps) {
    if (++stamps->number <= UINT16_MAX) return;
    memset(stamps->slots, 0, (stamps->mask + 1) * sizeof(uint16_t));
    stamps->number = 1;
}

/* Mark a column, and return whether this row has marked its slot before. Columns that
 * share a slot raise a false alarm, which only costs time. */
INLINE int stamp(Stamps *stamps, uint32_t column) {
    uint16_t *slot = stamps->slots + (column & stamps->mask), before = *slot;
    return before == (*slot = stamps->number);
}

static int may_repeat_a_column(Batch *batch, const int32_t *columns, int64_t n) {
    int descents = 0;
    for (int64_t i = 1; i < MIN(n, 9); i++) descents |= columns[i] <= columns[i - 1];
    if (!descents)
        for (int64_t i = 9; i < n; i++) descents |= columns[i] <= columns[i - 1];
    if (!descents) return 0;

    if (!reserve_stamps(batch)) return 1;
    next_stamp(&batch->stamps);
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++)
        if (RARELY(stamp(&batch->stamps, columns[i]))) return 1;
    return 0;
}

typedef struct {
    int32_t column;
    double value;
} Cell;

static int by_column_then_value(const void *left, const void *right) {
    const Cell *a = left, *b = right;
    uint64_t x = bits_of(a->value), y = bits_of(b->value);
    return a->column != b->column ? a->column - b->column : (x > y) - (x < y);
}

/* The slow, exact way: sum a row's duplicates, leaving zeros behind, and check each sum. */
static int settle_row(Batch *batch, int64_t row, int32_t *columns, double *values,
                      int64_t n) {
    if (may_repeat_a_column(batch, columns, n)) {
        Cell *cells = malloc(n * sizeof(Cell));
        if (!cells) return fail(batch, NO_MEMORY, 0, 0, 0);
        for (int64_t i = 0; i < n; i++) cells[i] = (Cell){columns[i], values[i]};
        qsort(cells, n, sizeof(Cell), by_column_then_value);
        for (int64_t i = 0, home = 0; i < n; i++) {
            columns[i] = cells[i].column, values[i] = 0;
            if (columns[i] != columns[home]) home = i;
            values[home] += cells[i].value;
        }
        free(cells);
    }
    for (int64_t i = 0; i < n; i++)
        if (!allowed(values[i], batch->matrix->domain))
            return fail(batch, BAD_VALUE, row, columns[i], values[i]);
    return 1;
}

/* Copy columns, and return whether all lie in [0, n_columns). */
INLINE int narrow_columns(const Matrix *m, int64_t begin, int64_t n, int32_t *restrict to) {
#define NARROW(T)                                                                      \
    const T *from = (const T *)m->columns.data + begin;                                \
    T last = m->n_columns - 1, any = 0;                                                \
    for (int64_t i = 0; i < n; i++) to[i] = from[i], any |= from[i] | (last - from[i]); \
    return !(any >> (8 * sizeof(T) - 1))
    if (m->columns.type == I64) {
        NARROW(uint64_t);
    }
    NARROW(uint32_t);
#undef NARROW
}

static int report_column(Batch *batch, int64_t first, int64_t begin) {
    const Matrix *m = batch->matrix;
    for (int64_t r = 0; r < batch->n_rows; r++)
        for (int64_t i = batch->starts[r]; i < batch->starts[r + 1]; i++) {
            int64_t column = index_at(&m->columns, begin + i);
            if (column < 0 || column >= m->n_columns)
                return fail(batch, BAD_COLUMN, first + r, column, 0);
        }
    return fail(batch, BAD_COLUMN, first, -1, 0); /* another thread is changing it */
}

/* Read rows from `first` on of any matrix, as CSR. Returns 0 at a fault.
 *
 * Duplicates remain only where the domain is linear, and so indifferent to them. */
static int read_sparse(Batch *batch, int64_t first, int64_t stop) {
    const Matrix *m = batch->matrix;
    if (!m->starts.data) return read_dense(batch, first, stop) && (drop_zeros(batch), 1);

    int64_t begin = index_at(&m->starts, first), n = 0, n_rows = 0;
    batch->starts[0] = 0;
    do {
        int64_t end = index_at(&m->starts, first + n_rows + 1);
        if (begin < 0 || end < begin + n || end > m->n_stored)
            return fail(batch, BAD_POINTER, first + n_rows, 0, 0);
        batch->starts[++n_rows] = n = end - begin;
    } while (n < batch->wanted && n_rows < MIN(BATCH_ROWS, stop - first));
    batch->n_rows = n_rows;
    if (!reserve(batch, n)) return 0;

    int32_t *columns = batch->columns;
    double *values = batch->values;
    if (!narrow_columns(m, begin, n, columns)) return report_column(batch, first, begin);
    memset(columns + n, 0, LOOKAHEAD * sizeof *columns);
    const Array *v = &m->values;
    int known_counts = widen(v->data + begin * v->step, v->type, v->step, n, values, 1);

    int suspect = !plausible(values, n, m->domain, known_counts);
    if (suspect || m->domain == BINARY || m->domain == THRESHOLDED)
        for (int64_t r = 0; r < n_rows; r++) {
            int64_t at = batch->starts[r], size = batch->starts[r + 1] - at;
            if ((suspect || may_repeat_a_column(batch, columns + at, size)) &&
                !settle_row(batch, first + r, columns + at, values + at, size))
                return 0;
        }
    apply_threshold(batch, n);
    return 1;
}

/* A stretch of the input that will be read soon. A loop that is busy with one batch asks
 * for this a cache line at a time, so that memory never waits for arithmetic. Its
 * addresses are integers because they may point anywhere. */
typedef struct {
    uintptr_t values, columns, value_step, column_step;
} Upcoming;

INLINE Upcoming upcoming(const Matrix *m, int64_t row) {
    const Array *v = &m->values, *c = &m->columns;
    if (!m->starts.data) {
        uintptr_t at = (uintptr_t)v->data + row * m->row_step;
        return (Upcoming){at, at, v->step, v->step};
    }
    uintptr_t begin = index_at(&m->starts, row);
    return (Upcoming){(uintptr_t)v->data + begin * v->step,
                      (uintptr_t)c->data + begin * c->step, v->step, c->step};
}

/* Ask for elements i to i + 7. */
INLINE void prefetch_input(Upcoming next, int64_t i) {
    __builtin_prefetch((const void *)(next.values + i * next.value_step));
    __builtin_prefetch((const void *)(next.columns + i * next.column_step));
}
