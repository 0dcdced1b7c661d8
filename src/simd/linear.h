/* scores = X @ weights.T + bias.
 *
 * A non-zero picks a row of the feature-major table. The classes go a panel at a time, as
 * many as have their sums in registers, and the table row that is needed LOOKAHEAD
 * non-zeros from now is prefetched. Products are rounded before they are added, so that
 * classes which mirror each other tie exactly, however large the counts. */
#pragma once

#include "stream.h"

/* Vectors. The look-ahead of a panel of over 48 classes would crowd L1. */
enum { PANEL = MIN(12, 48 / LANES), PANEL_IN_PLACE = 6 };

/* scores[:width] = sums[:width] + start[:width] */
INLINE void finish(const int vectors, const Vector *sums, const double *start,
                   int64_t width, double *scores) {
    UNROLL for (int v = 0; v < vectors - 1; v++)
        store(scores + v * LANES, sums[v] + load(start + v * LANES));
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        int c = (vectors - 1) * LANES + lane;
        if (c < width) scores[c] = sums[vectors - 1][lane] + start[c];
    }
}

/* Four classes or fewer have half a cache line, and must not touch the next. */
INLINE Vector load_half(const double *from) {
#if defined(__AVX512F__)
    return _mm512_zextpd256_pd512(_mm256_loadu_pd(from));
#else
    return load(from);
#endif
}

typedef enum { OWN_ROWS, HALF_ROWS, SHARED_ROWS } Rows;

/* Rows from r on against the classes from c on. Returns the first row that is not done. */
INLINE int64_t sparse_panel(const Reading how, const Rows rows, const int vectors,
                            const Linear *w, Stream *s, int64_t r, int64_t c,
                            double *scores) {
    /* A narrow panel alternates between sums, or it would wait on each addition. */
    const int chains = vectors == 1 ? 4 : vectors == 2 ? 2 : 1;
    const double *table = w->table + c;
    const int32_t *row_of = w->row_of;
    int64_t stride = w->stride, n_columns = s->n_columns, i, stop, row;
    double x;

    for (; r < s->n_rows && begin_row(how, s, r, &i, &stop); r++) {
        Vector sums[4][12];
        UNROLL for (int k = 0; k < chains; k++)
            UNROLL for (int v = 0; v < vectors; v++) sums[k][v] = splat(0);
#define ADD(i, k)                                                                      \
    do {                                                                               \
        if (!take(how, s, i, &row, &x)) return r;                                      \
        int64_t later = (uint32_t)s->columns[(i) + LOOKAHEAD];                         \
        if (rows == SHARED_ROWS) {                                                     \
            if (RARELY(later >= n_columns)) return r;                                  \
            row = row_of[row], later = row_of[later];                                  \
        }                                                                              \
        uintptr_t soon = (uintptr_t)table + later * stride * 8;                        \
        UNROLL for (int at = 0; at < vectors * LANES * 8; at += 64)                    \
            __builtin_prefetch((const void *)(soon + at));                             \
        const double *from = table + row * stride;                                     \
        UNROLL for (int v = 0; v < vectors; v++)                                       \
            sums[k][v] += x * (rows == HALF_ROWS ? load_half : load)(from + v * LANES); \
    } while (0)
        for (; i + chains <= stop; i += chains) {
            if (chains == 4 || (i & 3) < chains) prefetch_input(s->next, i);
            UNROLL for (int k = 0; k < chains; k++) ADD(i + k, k);
        }
        for (; chains > 1 && i < stop; i++) ADD(i, 0);
#undef ADD
        UNROLL for (int k = 1; k < chains; k++)
            UNROLL for (int v = 0; v < vectors; v++) sums[0][v] += sums[k][v];
        double *into = scores + r * w->n_classes + c;
        finish(vectors, sums[0], w->places ? into : w->bias + c, w->n_classes - c, into);
    }
    return r;
}

/* Two classes need one weight a feature, and eight features then share a cache line. */
INLINE int64_t sparse_odds(const Reading how, const Linear *w, Stream *s, int64_t r,
                           double *scores) {
    const double *table = w->table;
    int64_t i, stop, column;
    double x;
    for (; r < s->n_rows && begin_row(how, s, r, &i, &stop); r++) {
        double sums[4] = {0};
        for (; i + 8 <= stop; i += 8) {
            prefetch_input(s->next, i);
            UNROLL for (int k = 0; k < 8; k++) {
                if (!take(how, s, i + k, &column, &x)) return r;
                sums[k % 4] += x * table[column];
            }
        }
        for (prefetch_input(s->next, i); i < stop; i++) {
            if (!take(how, s, i, &column, &x)) return r;
            sums[0] += x * table[column];
        }
        scores[2 * r] = 0;
        scores[2 * r + 1] = (sums[0] + sums[1]) + (sums[2] + sums[3]) + w->bias[1];
    }
    return r;
}

/* One panel of any width up to `widest`, in the same terms. */
INLINE int64_t any_panel(const Reading how, const int widest, const Linear *w, Stream *s,
                         int64_t r, int64_t c, double *scores) {
    if (w->stride == 1) return sparse_odds(how, w, s, r, scores);
    if (LANES == 8 && w->stride <= 4 && !w->row_of)
        return sparse_panel(how, HALF_ROWS, 1, w, s, r, c, scores);
#define CASE(n)                                                                        \
    case n:                                                                            \
        if (n > widest) break;                                                         \
        if (how != CHECKED && w->row_of)                                               \
            return sparse_panel(how, SHARED_ROWS, n, w, s, r, c, scores);              \
        return sparse_panel(how, OWN_ROWS, n, w, s, r, c, scores)
    switch (MIN((w->n_classes - c + LANES - 1) / LANES, PANEL)) {
        CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6);
        CASE(7); CASE(8); CASE(9); CASE(10); CASE(11); CASE(12);
    }
#undef CASE
    return r;
}

/* Returns how many rows could be scored in place. Beside wide panels, it gains nothing. */
static int64_t score_in_place(const Linear *w, Batch *batch, double *scores) {
    if (w->places || w->n_classes > PANEL_IN_PLACE * LANES) return 0;
    const Matrix *m = batch->matrix;
    int64_t r = 0;
    for (Reading how = first_reading(m); how != CHECKED; how = next_reading(how, batch)) {
        Stream s = stream_in_place(batch, w->stride == 1 ? 0 : LOOKAHEAD);
        WITH_CONSTANT(how, r = any_panel(how, PANEL_IN_PLACE, w, &s, r, 0, scores));
        batch->stamps = s.stamps;
        if (r == m->n_rows || index_at(&m->starts, r + 1) > s.end) break;
    }
    return r;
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
                Place soon = w->places[rare[MIN(k + 2, n_rare - 1)]];
                for (uint32_t e = 5; e < soon.size; e += 5)
                    __builtin_prefetch(w->entries + soon.start + e);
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
    for (int64_t i = 0, n = batch->starts[batch->n_rows]; w->row_of && i < n; i++)
        batch->columns[i] = w->row_of[batch->columns[i]];
    Stream s = stream_of_batch(batch, next);
    for (int64_t c = 0; c < w->n_classes; c += PANEL * LANES)
        any_panel(CHECKED, PANEL, w, &s, 0, c, scores);
}

/* A dense batch against the classes from c on: several rows share each load of weights.
 * Only counts need the ties of rounded products; reals take the fused instruction. */
INLINE void dense_panel(const int vectors, const int fuse, const Linear *w, Dense X,
                        int64_t c, Upcoming next, double *scores) {
    const int height = vectors == 1 ? 8 : 4;
    int64_t d = X.n_columns, last = X.n_rows - 1;
    for (int64_t r = 0; r <= last; r += height) {
        Vector sums[8][3];
        const double *rows[8], *table = w->table + c;
        UNROLL for (int k = 0; k < height; k++) {
            rows[k] = X.values + MIN(r + k, last) * d;
            UNROLL for (int v = 0; v < vectors; v++) sums[k][v] = splat(0);
        }
        for (int64_t j = 0; j < d; j++, table += w->stride) {
            __builtin_prefetch((const void *)next.values);
            next.values += height * next.value_step;
            UNROLL for (int k = 0; k < height; k++)
                UNROLL for (int v = 0; v < vectors; v++) {
                    Vector x = splat(rows[k][j]), by = load(table + v * LANES);
                    sums[k][v] = fuse ? fused(x, by, sums[k][v]) : sums[k][v] + x * by;
                }
        }
        UNROLL for (int k = 0; k < height; k++)
            finish(vectors, sums[k], w->bias + c, w->n_classes - c,
                   scores + MIN(r + k, last) * w->n_classes + c);
    }
}

INLINE void dense_panels(const int fuse, const Linear *w, Dense X, Upcoming next,
                         double *scores) {
    for (int64_t c = 0; c < w->n_classes; c += 3 * LANES) {
        int64_t left = w->n_classes - c;
        if (left > 2 * LANES) dense_panel(3, fuse, w, X, c, next, scores);
        else if (left > LANES) dense_panel(2, fuse, w, X, c, next, scores);
        else dense_panel(1, fuse, w, X, c, next, scores);
    }
}

static void dense_odds(const Linear *w, Dense X, Upcoming next, double *scores) {
    int64_t d = X.n_columns, last = X.n_rows - 1;
    for (int64_t r = 0, j; r <= last; r += 4) {
        const double *rows[4];
        Vector sums[4] = {0};
        double sum[4] = {0};
        UNROLL for (int k = 0; k < 4; k++) rows[k] = X.values + MIN(r + k, last) * d;
        for (j = 0; j + LANES <= d; j += LANES)
            UNROLL for (int k = 0; k < 4; k++) {
                if (k * LANES % 8 == 0) prefetch_values(next, r * d + 4 * j + k * LANES);
                sums[k] += load(rows[k] + j) * load(w->table + j);
            }
        if (j) UNROLL for (int k = 0; k < 4; k++) sum[k] = sum_lanes(sums[k]);
        for (; j < d; j++)
            UNROLL for (int k = 0; k < 4; k++) sum[k] += rows[k][j] * w->table[j];
        UNROLL for (int k = 0; k < 4; k++) {
            double *into = scores + 2 * MIN(r + k, last);
            into[0] = 0, into[1] = sum[k] + w->bias[1];
        }
    }
}

/* Whether a sample of the rows has so many zeros that it pays to skip them. In cycles for
 * v vectors of classes, a dense cell costs v, and a non-zero about 3 + 2.5 v. */
static int better_sparse(const Linear *w, Dense X) {
    if (w->places || w->row_of) return 1;
    if (w->stride == 1) return 0;
    int64_t n = MIN(X.n_rows * X.n_columns, 256), filled = 0;
    int64_t v = (w->n_classes + LANES - 1) / LANES;
    for (int64_t i = 0; i < n; i++) filled += X.values[i] != 0;
    return 16 * filled < n || (3 + 2.5 * v) * filled < (v - 1) * n;
}

/* Score the rows from `first` on that make a batch. Returns 0 at a fault. */
static int score_dense(const Linear *w, Batch *batch, int64_t first, double *scores) {
    const Matrix *m = batch->matrix;
    Dense X = view_dense(batch, first, m->n_rows, !w->centre);
    /* Reals need no check of their own: infinity or NaN shows in the scores. */
    int reals = m->domain == REALS;
    if (!X.values || !(reals || check_dense(batch, first, X))) return 0;
    for (int64_t r = 0; w->centre && r < X.n_rows; r++) {
        double *restrict row = batch->values + r * X.n_columns;
        for (int64_t j = 0; j < X.n_columns; j++) row[j] -= w->centre[j];
    }

    Upcoming next = upcoming(m, first + X.n_rows);
    if (better_sparse(w, X)) {
        if (!drop_zeros(batch, first, X)) return 0;
        score_sparse(w, batch, next, scores);
    } else if (w->stride == 1) dense_odds(w, X, next, scores);
    else if (reals) dense_panels(1, w, X, next, scores);
    else dense_panels(0, w, X, next, scores);
    return !reals || plausible(scores, X.n_rows * w->n_classes, REALS, 0) ||
           read_dense(batch, first, m->n_rows);
}

static void score_linear(const Linear *w, Batch *batch, double *scores) {
    const Matrix *m = batch->matrix;
    /* With several panels, more rows go through each while its weights are in L2. */
    if (w->n_classes > PANEL * LANES) batch->wanted = 8192;
    int64_t first = score_in_place(w, batch, scores);
    for (; first < m->n_rows; first += batch->n_rows) {
        double *into = scores + first * w->n_classes;
        if (!m->starts.data) {
            if (!score_dense(w, batch, first, into)) return;
        } else if (read_sparse(batch, first, m->n_rows))
            score_sparse(w, batch, upcoming(m, first + batch->n_rows), into);
        else return;
    }
}
