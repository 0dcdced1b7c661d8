/* scores = X @ weights.T + bias.
 *
 * A non-zero picks a row of the feature-major table. The classes go a panel at a time, as
 * many as have their sums in registers, and the table row that is needed LOOKAHEAD
 * non-zeros from now is prefetched. Products are rounded before they are added, so that
 * classes which mirror each other tie exactly, however large the counts. */
#pragma once

#include "stream.h"

/* Vectors. The look-ahead of a panel of over 48 classes would crowd L1. */
enum { PANEL = MIN(12, 48 / LANES) };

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

typedef enum { OWN_ROWS, HALF_ROWS, SHARED_ROWS, ODDS, N_LAYOUTS } Layout;

/* The classes of the table from some class on. */
typedef struct {
    const double *table;
    const uint16_t *row_of;
    int64_t stride;
} Panel;

/* sums += non-zero i times its weights, and prefetch those of a later one. */
INLINE int add_weights(const Reading how, const Layout layout, const int vectors,
                       Panel panel, Stream *s, int64_t i, Vector *sums) {
    int64_t row;
    double x;
    if (!take(how, s, i, &row, &x)) return 0;
    int64_t later_row = (uint32_t)s->columns[i + LOOKAHEAD];
    if (layout == SHARED_ROWS) {
        if (RARELY(later_row >= s->n_columns)) return 0;
        row = panel.row_of[row], later_row = panel.row_of[later_row];
    }
    uintptr_t soon = (uintptr_t)panel.table + (uintptr_t)later_row * panel.stride * 8;
    UNROLL for (int at = 0; at < vectors * LANES * 8; at += 64)
        __builtin_prefetch((const void *)(soon + at));
    const double *weights = panel.table + row * panel.stride;
    UNROLL for (int v = 0; v < vectors; v++)
        sums[v] += x * (layout == HALF_ROWS ? load_half : load)(weights + v * LANES);
    return 1;
}

/* Rows from r on against the classes from c on. Returns the first row that is not done. */
INLINE int64_t sparse_panel(const Reading how, const Layout layout, const int vectors,
                            const Linear *w, Stream *s, int64_t r, int64_t c,
                            double *scores) {
    /* A narrow panel alternates between sums, or it would wait on each addition. */
    const int chains = vectors == 1 ? 4 : vectors == 2 ? 2 : 1;
    Panel panel = {w->table + c, (const uint16_t *)w->row_of.data, w->stride};

    for (int64_t i, stop; r < s->n_rows && begin_row(how, s, r, &i, &stop); r++) {
        Vector sums[4][12];
        UNROLL for (int k = 0; k < chains; k++)
            UNROLL for (int v = 0; v < vectors; v++) sums[k][v] = splat(0);
        for (; i + chains <= stop; i += chains) {
            if (chains == 4 || (i & 3) < chains) read_ahead(how, s, i);
            UNROLL for (int k = 0; k < chains; k++)
                if (!add_weights(how, layout, vectors, panel, s, i + k, sums[k])) return r;
        }
        for (; chains > 1 && i < stop; i++)
            if (!add_weights(how, layout, vectors, panel, s, i, sums[0])) return r;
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
            read_ahead(how, s, i);
            UNROLL for (int k = 0; k < 8; k++) {
                if (!take(how, s, i + k, &column, &x)) return r;
                sums[k % 4] += x * table[column];
            }
        }
        for (read_ahead(how, s, i); i < stop; i++) {
            if (!take(how, s, i, &column, &x)) return r;
            sums[0] += x * table[column];
        }
        scores[2 * r] = 0;
        scores[2 * r + 1] = (sums[0] + sums[1]) + (sums[2] + sums[3]) + w->bias[1];
    }
    return r;
}

/* A copy of the two loops above for each reading, layout and number of vectors that is
 * worth one. Beside a wide panel, reading in place gains nothing. */
#define UP_TO_SIX(X, ...)                                                              \
    X(__VA_ARGS__, 1) X(__VA_ARGS__, 2) X(__VA_ARGS__, 3) X(__VA_ARGS__, 4)            \
    X(__VA_ARGS__, 5) X(__VA_ARGS__, 6)
#define NARROW(how, X) X(how, ODDS, 1) X(how, HALF_ROWS, 1) UP_TO_SIX(X, how, OWN_ROWS)
#define IN_PLACE(how, X) NARROW(how, X) UP_TO_SIX(X, how, SHARED_ROWS)
#define FOR_EACH_PANEL(X)                                                              \
    FOR_EACH_IN_PLACE(IN_PLACE, X) NARROW(CHECKED, X) X(CHECKED, OWN_ROWS, 7)          \
    X(CHECKED, OWN_ROWS, 8) X(CHECKED, OWN_ROWS, 9) X(CHECKED, OWN_ROWS, 10)           \
    X(CHECKED, OWN_ROWS, 11) X(CHECKED, OWN_ROWS, 12)
#define DEFINE(how, layout, n)                                                         \
    static int64_t score_##how##_##layout##_##n(const Linear *w, Stream *s, int64_t r, \
                                                int64_t c, double *scores) {           \
        if (n > PANEL || (layout == HALF_ROWS && LANES < 8)) return r;                 \
        Stream own = *s;                                                               \
        r = layout == ODDS ? sparse_odds(how, w, &own, r, scores)                      \
                           : sparse_panel(how, layout, n, w, &own, r, c, scores);      \
        s->stamps = own.stamps;                                                        \
        return r;                                                                      \
    }
#define LIST(how, layout, n) [how][layout][n] = score_##how##_##layout##_##n,
typedef int64_t PanelLoop(const Linear *, Stream *, int64_t, int64_t, double *);
FOR_EACH_PANEL(DEFINE)
static PanelLoop *const panel_loops[N_READINGS][N_LAYOUTS][13] = {FOR_EACH_PANEL(LIST)};
#undef DEFINE
#undef LIST

/* The loop for the classes from c on, or NULL. A batch has found its shared rows. */
static PanelLoop *panel_loop(Reading how, const Linear *w, int64_t c) {
    Layout layout = LANES == 8 && w->stride <= 4 ? HALF_ROWS : OWN_ROWS;
    if (w->row_of.data && how != CHECKED) layout = SHARED_ROWS;
    if (w->stride == 1) layout = ODDS;
    return panel_loops[how][layout][MIN((w->n_classes - c + LANES - 1) / LANES, PANEL)];
}

/* Returns how many rows could be scored in place. */
static int64_t score_in_place(const Linear *w, Batch *batch, double *scores) {
    if (w->places || w->n_classes > PANEL * LANES) return 0;
    if (w->row_of.data && w->row_of.type != U16) return 0;
    const Matrix *m = batch->matrix;
    int64_t r = 0;
    for (Reading how = first_reading(m); how != CHECKED; how = next_reading(how, batch)) {
        PanelLoop *loop = panel_loop(how, w, 0);
        if (!loop) break;
        Stream s = stream_in_place(batch, w->stride == 1 ? 0 : LOOKAHEAD);
        r = loop(w, &s, r, 0, scores);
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

static void find_rows(Array row_of, int32_t *restrict columns, int64_t n) {
    for (int64_t i = 0; i < n; i++)
        columns[i] = row_of.type == U16 ? ((const uint16_t *)row_of.data)[columns[i]]
                                        : ((const int32_t *)row_of.data)[columns[i]];
}

static void score_sparse(const Linear *w, Batch *batch, Upcoming next, double *scores) {
    if (w->places) score_rare_features(w, batch, scores);
    if (w->row_of.data) find_rows(w->row_of, batch->columns, batch->starts[batch->n_rows]);
    Stream s = stream_of_batch(batch, next);
    for (int64_t c = 0; c < w->n_classes; c += PANEL * LANES)
        panel_loop(CHECKED, w, c)(w, &s, 0, c, scores);
}

/* A dense batch against the classes from c on: several rows share each load of weights. */
INLINE void dense_panel(const int vectors, const int fuse, const Linear *w, Dense X,
                        int64_t c, Upcoming next, double *scores) {
    const int height = vectors == 1 || LANES == 8 ? 8 : 4;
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

/* Whether a sample of the rows has so many zeros that it pays to skip them. */
static int better_sparse(const Linear *w, Dense X, int fuse) {
    if (w->places || w->row_of.data) return 1;
    if (w->stride == 1) return 0;
    int64_t n = MIN(X.n_rows * X.n_columns, 256), filled = 0;
    for (int64_t i = 0; i < n; i++) filled += X.values[i] != 0;
    /* In cycles, roughly. To look at a cell and skip it costs one. */
    double cell = w->n_classes / (fuse ? 2.0 : 1.0) / LANES;
    double non_zero = 3 + w->n_classes / 3.0;
    return 16 * filled < n || non_zero * filled < (cell - 1) * n;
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
    /* Rounded products tie only sums of two terms, and a long row that is so empty goes
     * the sparse way. Other long rows, and reals, may take the fused instruction. */
    int fuse = reals || X.n_columns >= 64;
    if (better_sparse(w, X, fuse)) {
        if (!drop_zeros(batch, first, X)) return 0;
        score_sparse(w, batch, next, scores);
    } else if (w->stride == 1) dense_odds(w, X, next, scores);
    else if (fuse) dense_panels(1, w, X, next, scores);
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
