/* Adding rows into tables of counts. */
#pragma once

#include "rows.h"

/* sums += weights[i] * X[i] for the n rows i of `order`, of which n_known may be read.
 * Unless `touched` is NULL, the columns are listed in it. Returns how many there were. */
static int64_t add_rows(Batch *batch, const int64_t *order, int64_t n, int64_t n_known,
                        const double *weights, double *restrict sums, int32_t *touched) {
    const Matrix *m = batch->matrix;
    int64_t n_touched = 0;
    for (int64_t k = 0, run; k < n; k += batch->n_rows) {
        /* Neighbours in the matrix are read together, if they need no weights. */
        for (run = 1; !weights && run < MIN(n - k, 8) && order[k + run] == order[k] + run;) run++;
        if (!read_sparse(batch, order[k], order[k] + run)) break;

        const int32_t *columns = batch->columns;
        double *values = batch->values;
        int64_t size = batch->starts[batch->n_rows], i = 0;
        if (weights)
            for (int64_t j = 0; j < size; j++) values[j] *= weights[order[k]];
        if (touched) memcpy(touched + n_touched, columns, size * sizeof *columns);
        n_touched += size;

        int64_t after = k + batch->n_rows;
        Upcoming next = upcoming(m, order[MIN(after, n_known - 1)]);
        Upcoming later = upcoming(m, order[MIN(after + 3, n_known - 1)]);
        for (int64_t j = 0; j < 32; j += 8) prefetch_input(later, j);
        for (; i + 8 <= size; i += 8) {
            prefetch_input(next, i + 32);
            UNROLL for (int j = 0; j < 8; j++) sums[columns[i + j]] += values[i + j];
        }
        for (; i < size; i++) sums[columns[i]] += values[i];
    }
    return n_touched;
}

/* sums[labels[i]] += weights[i] * X[i] for every row of a dense matrix. */
static void add_dense_rows(Batch *batch, const int32_t *labels, const double *weights,
                           double *sums) {
    int64_t n = batch->matrix->n_rows, d = batch->matrix->n_columns;
    for (int64_t first = 0; first < n && read_dense(batch, first, n); first += batch->n_rows)
        for (int64_t r = 0; r < batch->n_rows; r++) {
            const double *restrict row = batch->values + r * d;
            double *restrict into = sums + labels[first + r] * d;
            double weight = weights ? weights[first + r] : 1;
            for (int64_t j = 0; j < d; j++) into[j] += weight * row[j];
        }
}
