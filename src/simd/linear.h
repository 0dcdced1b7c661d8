/* scores = X @ weights.T + bias.
 *
 * A non-zero picks a row of the feature-major table. The classes go a panel at a time, as
 * many as have their sums in registers, and the table row that is needed LOOKAHEAD
 * non-zeros from now is prefetched. Products are rounded before they are added, so that
 * classes which mirror each other tie exactly, however large the counts. */
#pragma once

#include "rows.h"

enum { PANEL = 12 }; /* vectors */

/* scores[:width] = sums[:width] + start[:width] */
INLINE void finish(const int vectors, const Vector *sums, const double *start, int64_t width,
                   double *scores) {
    UNROLL for (int v = 0; v < vectors - 1; v++)
        store(scores + v * LANES, sums[v] + load(start + v * LANES));
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        int c = (vectors - 1) * LANES + lane;
        if (c < width) scores[c] = sums[vectors - 1][lane] + start[c];
    }
}

/* A sparse batch against the classes from `c` on. */
INLINE void sparse_panel(const int vectors, const Linear *w, const Batch *batch, int64_t c,
                         Upcoming next, double *scores) {
    /* A narrow panel alternates between sums, or it would wait on each addition. */
    const int chains = vectors == 1 ? 4 : vectors <= 3 ? 2 : 1;
    const double *table = w->table + c, *values = batch->values;
    const int32_t *rows = batch->columns;
    int64_t stride = w->stride;

    for (int64_t r = 0; r < batch->n_rows; r++, scores += w->n_classes) {
        Vector sums[4][PANEL];
        UNROLL for (int k = 0; k < chains; k++)
            UNROLL for (int v = 0; v < vectors; v++) sums[k][v] = splat(0);
#define STEP(i, k)                                                                     \
    do {                                                                               \
        const double *row = table + rows[i] * stride;                                  \
        const double *soon = table + rows[(i) + LOOKAHEAD] * stride;                   \
        UNROLL for (int at = 0; at < vectors * LANES; at += 8) __builtin_prefetch(soon + at); \
        UNROLL for (int v = 0; v < vectors; v++) sums[k][v] += values[i] * load(row + v * LANES); \
    } while (0)
        int64_t i = batch->starts[r], stop = batch->starts[r + 1];
        for (; i + 4 <= stop; i += 4) {
            prefetch_input(next, i);
            UNROLL for (int k = 0; k < 4; k++) STEP(i + k, k % chains);
        }
        for (; i < stop; i++) STEP(i, 0);
#undef STEP
        UNROLL for (int k = 1; k < chains; k++)
            UNROLL for (int v = 0; v < vectors; v++) sums[0][v] += sums[k][v];
        finish(vectors, sums[0], (w->places ? scores : w->bias) + c, w->n_classes - c, scores + c);
    }
}

/* Two classes fill a 16-byte vector, and four features share a cache line. */
static void sparse_pair(const Linear *w, const Batch *batch, Upcoming next, double *scores) {
    typedef double Pair __attribute__((vector_size(16), may_alias));
    const Pair *table = (const Pair *)w->table;
    const double *values = batch->values;
    const int32_t *rows = batch->columns;

    for (int64_t r = 0; r < batch->n_rows; r++, scores += w->n_classes) {
        Pair sums[4] = {0};
        int64_t i = batch->starts[r], stop = batch->starts[r + 1];
        for (; i + 4 <= stop; i += 4) {
            prefetch_input(next, i);
            UNROLL for (int k = 0; k < 4; k++) sums[k] += values[i + k] * table[rows[i + k]];
        }
        for (; i < stop; i++) sums[0] += values[i] * table[rows[i]];
        Pair sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        const double *start = w->places ? scores : w->bias;
        scores[0] = sum[0] + start[0];
        if (w->n_classes == 2) scores[1] = sum[1] + start[1];
    }
}

/* Start the scores with the features that have no table row, and leave in the batch only
 * those that have one, by its number. */
static void score_rare_features(const Linear *w, Batch *batch, double *restrict scores) {
    int32_t *columns = batch->columns;
    double *values = batch->values;
    int64_t i = 0, n_kept = 0;

    for (int64_t r = 0; r < batch->n_rows; r++, scores += w->n_classes) {
        double length = 0, feature_sum = 0;
        memset(scores, 0, w->n_classes * sizeof *scores);
        for (int64_t stop = batch->starts[r + 1]; i < stop;) {
            /* Part the two kinds without a branch, which would be a coin toss. */
            int32_t rare[64];
            double amounts[64];
            int n_rare = 0;
            for (int64_t end = MIN(i + 64, stop); i < end; i++) {
                __builtin_prefetch(w->places + columns[i + LOOKAHEAD]);
                Place place = w->places[columns[i]];
                int in_table = place.size == IN_TABLE;
                __builtin_prefetch(w->entries + (in_table ? 0 : place.start));
                rare[n_rare] = columns[i], amounts[n_rare] = values[i];
                columns[n_kept] = place.start, values[n_kept] = values[i];
                n_rare += !in_table, n_kept += in_table;
            }
            for (int k = 0; k < n_rare; k++) {
                Place place = w->places[rare[k]];
                const Entry *entry = w->entries + place.start, *end = entry + place.size;
                double x = amounts[k];
                for (; entry < end; entry++) scores[entry->class_] += x * entry->excess;
                length += x;
                if (w->feature_term) feature_sum += x * w->feature_term[rare[k]];
            }
        }
        batch->starts[r + 1] = n_kept;
        for (int64_t c = 0; c < w->n_classes; c++)
            scores[c] = scores[c] + length * w->class_term[c] +
                        feature_sum * w->class_scale[c] + w->bias[c];
    }
    memset(columns + n_kept, 0, LOOKAHEAD * sizeof *columns);
}

static void score_sparse(const Linear *w, Batch *batch, Upcoming next, double *scores) {
    if (w->places) score_rare_features(w, batch, scores);
    if (w->stride == 2) return sparse_pair(w, batch, next, scores);
    for (int64_t c = 0; c < w->n_classes; c += PANEL * LANES) {
#define CASE(n) case n: sparse_panel(n, w, batch, c, next, scores); break
        switch (MIN((w->n_classes - c + LANES - 1) / LANES, PANEL)) {
            CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6);
            CASE(7); CASE(8); CASE(9); CASE(10); CASE(11); CASE(12);
        }
#undef CASE
    }
}

/* A dense batch against the classes from `c` on: four rows share each load of weights. */
INLINE void dense_panel(const int vectors, const Linear *w, const Batch *batch, int64_t c,
                        double *scores) {
    int64_t d = batch->matrix->n_columns, last = batch->n_rows - 1;
    for (int64_t r = 0; r <= last; r += 4) {
        Vector sums[4][3] = {0};
        const double *rows[4], *table = w->table + c;
        UNROLL for (int k = 0; k < 4; k++) rows[k] = batch->values + MIN(r + k, last) * d;
        for (int64_t j = 0; j < d; j++, table += w->stride)
            UNROLL for (int k = 0; k < 4; k++)
                UNROLL for (int v = 0; v < vectors; v++)
                    sums[k][v] += rows[k][j] * load(table + v * LANES);
        UNROLL for (int k = 0; k < 4; k++)
            finish(vectors, sums[k], w->bias + c, w->n_classes - c,
                   scores + MIN(r + k, last) * w->n_classes + c);
    }
}

static void score_dense(const Linear *w, const Batch *batch, double *scores) {
    for (int64_t c = 0; c < w->n_classes; c += 3 * LANES) {
        int64_t left = w->n_classes - c;
        if (left > 2 * LANES) dense_panel(3, w, batch, c, scores);
        else if (left > LANES) dense_panel(2, w, batch, c, scores);
        else dense_panel(1, w, batch, c, scores);
    }
}

static int mostly_zeros(const Batch *batch) {
    int64_t n = MIN(batch->n_rows * batch->matrix->n_columns, 512), filled = 0;
    for (int64_t i = 0; i < n; i++) filled += bits_of(batch->values[i]) != 0;
    return 16 * filled < n;
}

static void take_off(const double *restrict centre, Batch *batch) {
    int64_t d = batch->matrix->n_columns;
    double *restrict row = batch->values;
    for (int64_t r = 0; r < batch->n_rows; r++, row += d)
        for (int64_t j = 0; j < d; j++) row[j] -= centre[j];
}

static void score_linear(const Linear *w, Batch *batch, double *scores) {
    const Matrix *m = batch->matrix;
    int dense = !m->starts.data && !w->places;
    for (int64_t first = 0; first < m->n_rows; first += batch->n_rows) {
        if (!(dense ? read_dense : read_sparse)(batch, first, m->n_rows)) return;
        double *into = scores + first * w->n_classes;
        if (w->centre) take_off(w->centre, batch);
        if (dense && !mostly_zeros(batch)) {
            score_dense(w, batch, into);
            continue;
        }
        if (dense) drop_zeros(batch);
        score_sparse(w, batch, upcoming(m, first + batch->n_rows), into);
    }
}
