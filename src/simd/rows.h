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

INLINE int lies_by_column(const Matrix *m) {
    return !m->starts.data && labs(m->row_step) < labs(m->values.step);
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
        uintptr_t step = lies_by_column(m) ? 0 : v->step; /* see widen_columns */
        return (Upcoming){at, at, step, step};
    }
    uintptr_t begin = index_at(&m->starts, row);
    return (Upcoming){(uintptr_t)v->data + begin * v->step,
                      (uintptr_t)c->data + begin * c->step, v->step, c->step};
}

/* Ask for elements i to i + 7. */
INLINE void prefetch_values(Upcoming next, int64_t i) {
    __builtin_prefetch((const void *)(next.values + i * next.value_step));
}

INLINE void prefetch_input(Upcoming next, int64_t i) {
    prefetch_values(next, i);
    __builtin_prefetch((const void *)(next.columns + i * next.column_step));
}

INLINE int64_t dense_batch_rows(const Matrix *m) {
    /* By column, take enough rows to use the whole of each cache line. */
    int64_t d = m->n_columns, least = lies_by_column(m) ? 16 : d > 32768 ? 1 : 8;
    return MIN(MAX(DENSE_BATCH / d / 8 * 8, least), BATCH_ROWS);
}

/* Widen n rows of a matrix that lies by column, as a data frame's does, a square at a time.
 * Its columns are more streams than the hardware will follow, so each is prefetched. */
static int widen_columns(const Matrix *m, int64_t first, int64_t n, double *restrict to) {
    const Array *v = &m->values;
    int64_t d = m->n_columns, j = 0, line = 64 / MIN(MAX(labs(m->row_step), 1), 64);
    int in_place = v->type == F64 && m->row_step == 8, counts = !in_place;
    const char *from = v->data + first * m->row_step;
    for (; j + LANES <= d && n % LANES == 0; j += LANES) {
        double copies[LANES][BATCH_ROWS];
        const double *columns[LANES];
        for (int k = 0; k < LANES; k++) {
            const char *column = from + (j + k) * v->step;
            for (int64_t r = 2 * n; r < 3 * n; r += line)
                __builtin_prefetch((void *)((uintptr_t)column + r * m->row_step), 0, 2);
            if (!in_place) counts &= widen(column, v->type, m->row_step, n, copies[k], 1);
            columns[k] = in_place ? (const double *)column : copies[k];
        }
        for (int64_t r = 0; r < n; r += LANES) {
            Vector square[LANES];
            UNROLL for (int k = 0; k < LANES; k++) square[k] = load(columns[k] + r);
            transpose_square(square);
            UNROLL for (int k = 0; k < LANES; k++) store(to + (r + k) * d + j, square[k]);
        }
    }
    for (; j < d; j++)
        counts &= widen(from + j * v->step, v->type, m->row_step, n, to + j, d);
    return counts;
}

/* A batch of dense rows, one after another. */
typedef struct {
    const double *values; /* NULL at a fault */
    int64_t n_rows, n_columns;
    int known_counts;
} Dense;

/* Rows from `first` on, unchecked. They are copied, unless they can and `may_lie`. */
static Dense view_dense(Batch *batch, int64_t first, int64_t stop, int may_lie) {
    const Matrix *m = batch->matrix;
    const Array *v = &m->values;
    int64_t d = m->n_columns, n = batch->n_rows = MIN(dense_batch_rows(m), stop - first);
    const char *from = v->data + first * m->row_step;
    int whole = m->row_step == d * v->step, counts = 1;
    if (may_lie && whole && v->type == F64 && v->step == 8 && m->domain != THRESHOLDED)
        return (Dense){(const double *)from, n, d, 0};
    if (!reserve(batch, n * d)) return (Dense){NULL};

    double *to = batch->values;
    if (whole) counts = widen(from, v->type, v->step, n * d, to, 1);
    else if (lies_by_column(m)) counts = widen_columns(m, first, n, to);
    else
        for (int64_t r = 0; r < n; r++)
            counts &= widen(from + r * m->row_step, v->type, v->step, d, to + r * d, 1);
    return (Dense){to, n, d, counts};
}

/* Check what view_dense gave, and apply the threshold. Returns 0 at a fault. */
static int check_dense(Batch *batch, int64_t first, Dense X) {
    int64_t d = X.n_columns, size = X.n_rows * d;
    if (!plausible(X.values, size, batch->matrix->domain, X.known_counts))
        for (int64_t i = 0; i < size; i++)
            if (!allowed(X.values[i], batch->matrix->domain))
                return fail(batch, BAD_VALUE, first + i / d, i % d, X.values[i]);
    apply_threshold(batch, size);
    return 1;
}

/* Read rows from `first` on of a dense matrix into the batch. Returns 0 at a fault. */
static int read_dense(Batch *batch, int64_t first, int64_t stop) {
    Dense X = view_dense(batch, first, stop, 0);
    return X.values && check_dense(batch, first, X);
}

/* Leave checked dense rows in the batch as CSR. They may be the batch's own values. */
static int drop_zeros(Batch *batch, int64_t first, Dense X) {
    int64_t d = X.n_columns, n = 0;
    if (!reserve(batch, X.n_rows * d)) return 0;
    double *values = batch->values;
    int32_t *columns = batch->columns;
    Upcoming next = upcoming(batch->matrix, first + X.n_rows);
    for (int64_t r = 0; r < X.n_rows; r++) {
        batch->starts[r] = n;
        for (int64_t j = 0; j < d; j += 64) {
            const double *cells = X.values + r * d + j;
            uint64_t filled = 0, width = MIN(d - j, 64);
            for (uint64_t i = 0; i < width; i += 8) prefetch_values(next, r * d + j + i);
            for (uint64_t i = 0; i < width; i++) filled |= (uint64_t)(cells[i] != 0) << i;
            for (; filled; filled &= filled - 1, n++) {
                int i = __builtin_ctzll(filled);
                values[n] = cells[i], columns[n] = j + i;
            }
        }
    }
    batch->starts[X.n_rows] = n;
    memset(columns + n, 0, LOOKAHEAD * sizeof *columns);
    return 1;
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
    if (!m->starts.data) {
        Dense X = view_dense(batch, first, stop, 1);
        return X.values && check_dense(batch, first, X) && drop_zeros(batch, first, X);
    }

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
