/* Adding rows into tables of counts. */
#pragma once

#include "stream.h"

/* Whole counts are added in 32 bits, in the first half of the sums: the table that must
 * stay in the cache is half as large. An overflow is a doubt like any other. */
typedef uint32_t __attribute__((may_alias)) Tally;

static void widen_tallies(double *sums, int64_t n) {
    for (int64_t start; n; n = start) { /* the upper half overwrites no tally */
        start = n > 1 ? (n + 1) / 2 : 0;
        const Tally *tallies = (const Tally *)sums;
        _Pragma("GCC ivdep") for (int64_t j = start; j < n; j++) sums[j] = tallies[j];
    }
}

INLINE int add_one(const Reading how, const int tally, Stream *s, int64_t i, double weight,
                   double *sums) {
    int64_t column;
    double value;
    if (!take(how, s, i, &column, &value)) return 0;
    if (!tally) return sums[column] += weight * value, 1;
    uint64_t sum = ((Tally *)sums)[column];
    sum += how == INTEGERS ? ((const uint64_t *)s->values)[i] : 1;
    ((Tally *)sums)[column] = sum;
    return !RARELY(sum > UINT32_MAX);
}

/* sums += weight * non-zeros i to stop. Returns 0 in doubt. */
INLINE int add_run(const Reading how, const int tally, Stream *s, int64_t i, int64_t stop,
                   Upcoming next, double weight, double *sums) {
    for (int64_t first = i; i + 8 <= stop; i += 8) {
        prefetch_input(next, i - first + 32);
        UNROLL for (int k = 0; k < 8; k++)
            if (!add_one(how, tally, s, i + k, weight, sums)) return 0;
    }
    for (; i < stop; i++)
        if (!add_one(how, tally, s, i, weight, sums)) return 0;
    return 1;
}

/* add_rows by one reading. Returns -1 in doubt, or at a fault.
 *
 * The rows of a class lie scattered. While one is added, the next is prefetched, and so are
 * the head of a later one and the pointer to one later still. */
INLINE int64_t try_rows(const Reading how, Batch *batch, const int64_t *order, int64_t n,
                        int64_t n_known, const double *weights, double *sums,
                        int32_t *touched) {
    const Matrix *m = batch->matrix;
    Stream s = how == CHECKED ? (Stream){0} : stream_in_place(batch, 0);
    int64_t n_touched = 0, k = 0, last = n_known - 1;
    int tally = how != CHECKED && how != FLOATS && !weights && !touched;
    for (int64_t i, stop, run = 1; k < n; k += run) {
        if (how == CHECKED) {
            /* Neighbours in the matrix are read together, if they need no weights. */
            for (run = 1; !weights && run < MIN(n - k, 8); run++)
                if (order[k + run] != order[k] + run) break;
            if (!read_sparse(batch, order[k], order[k] + run)) break;
            s = stream_of_batch(batch, s.next);
            run = batch->n_rows, i = 0, stop = batch->starts[run];
        } else if (!begin_row(how, &s, order[k], &i, &stop)) break;

        if (m->starts.data)
            __builtin_prefetch(m->starts.data + order[MIN(k + 16, last)] * m->starts.step);
        Upcoming later = upcoming(m, order[MIN(k + run + 3, last)]);
        for (int64_t j = 0; j < 32; j += 8) prefetch_input(later, j);
        Upcoming next = upcoming(m, order[MIN(k + run, last)]);
        double weight = weights ? weights[order[k]] : 1;
        if (tally ? !add_run(how, 1, &s, i, stop, next, 1, sums)
                  : !add_run(how, 0, &s, i, stop, next, weight, sums))
            break;
        if (touched) memcpy(touched + n_touched, s.columns + i, 4 * (stop - i));
        n_touched += stop - i;
    }
    if (tally) widen_tallies(sums, m->n_columns);
    if (how == STAMPED) batch->stamps = s.stamps;
    return k < n ? -1 : n_touched;
}

/* Set `sums`, which come as zeros, to the sum of weights[i] * X[i] over the n rows i of
 * `order`, of which n_known may be read. Unless `touched` is NULL, the columns are listed
 * in it. Returns how many there were. */
static int64_t add_rows(Batch *batch, const int64_t *order, int64_t n, int64_t n_known,
                        const double *weights, double *sums, int32_t *touched) {
    Reading how = first_reading(batch->matrix);
    for (int doubts = 0; how != CHECKED; how = next_reading(how, batch), doubts++) {
        if (doubts < batch->doubts) continue;
        int64_t size;
        WITH_CONSTANT(
            how, size = try_rows(how, batch, order, n, n_known, weights, sums, touched));
        if (size >= 0) return size;
        memset(sums, 0, batch->matrix->n_columns * sizeof *sums);
        batch->doubts++;
    }
    return try_rows(CHECKED, batch, order, n, n_known, weights, sums, touched);
}

/* Move the sums that are not zero out, without a branch, and return their number. They are
 * those of the n `touched` columns, which may be `columns` itself, or else of the first n.
 * One place past the last may be written. */
static int64_t drain(double *sums, const int32_t *touched, int64_t n, int32_t *columns,
                     double *values) {
    int64_t i = 0, kept = 0;
#if defined(__AVX512F__)
    typedef int32_t Numbers __attribute__((vector_size(32)));
    for (Numbers at = {0, 1, 2, 3, 4, 5, 6, 7}; !touched && i + 8 <= n; i += 8, at += 8) {
        Vector some = load(sums + i);
        __mmask8 filled = _mm512_cmp_pd_mask(some, splat(0), _CMP_GT_OQ);
        __mmask8 first = (1 << __builtin_popcount(filled)) - 1;
        _mm512_mask_storeu_pd(values + kept, first, _mm512_maskz_compress_pd(filled, some));
        _mm256_mask_storeu_epi32(columns + kept, first,
                                 _mm256_maskz_compress_epi32(filled, (__m256i)at));
        store(sums + i, splat(0));
        kept += __builtin_popcount(filled);
    }
#endif
    for (; i < n; i++) {
        int64_t j = touched ? touched[i] : i;
        double value = sums[j];
        sums[j] = 0, columns[kept] = j, values[kept] = value;
        kept += value > 0;
    }
    return kept;
}

/* sums[labels[i]] += weights[i] * X[i] for every row of a dense matrix. */
static void add_dense_rows(Batch *batch, const int32_t *labels, const double *weights,
                           double *sums) {
    int64_t n = batch->matrix->n_rows, d = batch->matrix->n_columns;
    for (int64_t first = 0; first < n; first += batch->n_rows) {
        if (!read_dense(batch, first, n)) return;
        for (int64_t r = 0; r < batch->n_rows; r++) {
            const double *restrict row = batch->values + r * d;
            double *restrict into = sums + labels[first + r] * d;
            double weight = weights ? weights[first + r] : 1;
            for (int64_t j = 0; j < d; j++) into[j] += weight * row[j];
        }
    }
}
