/* The stages of a pass of logistic regression over one batch, which stays in L1 throughout:
 * gather its scores, turn them into an amount for each row and class, scatter those back.
 *
 * Tables, scores and amounts have rows of `width` numbers: 1 for two classes, else the
 * classes padded with zeros to whole vectors. */
#pragma once

#include "posterior.h"
#include "rows.h"

enum { SPREAD = 10 };                       /* vectors of a sparse row kept in registers */
enum { STRIDED_ROWS = LANES == 8 ? 8 : 4 }; /* by 3 vectors: most of the registers */
enum { NEAR = 12 };                         /* non-zeros of look-ahead */

/* Each row of a sparse batch sums the rows of `table` that it names or, if `outward`, adds
 * its own row of `by_row` to them. */
INLINE void sparse_exchange(const int vectors, const int outward, const Batch *batch,
                            Upcoming next, double *table, int64_t width, double *by_row) {
    const double *values = batch->values;
    const int32_t *columns = batch->columns;
    for (int64_t r = 0, i = 0; r < batch->n_rows; r++, by_row += width) {
        Vector own[SPREAD];
        UNROLL for (int v = 0; v < vectors; v++) own[v] = load(by_row + v * LANES);
        for (int64_t stop = batch->starts[r + 1]; i < stop; i++) {
            double *row = table + columns[i] * width;
            double *soon = table + columns[i + NEAR] * width;
            UNROLL for (int at = 0; at < vectors * LANES; at += 8)
                __builtin_prefetch(soon + at);
            if (outward) prefetch_input(next, i);
            Vector x = splat(values[i]);
            UNROLL for (int v = 0; v < vectors; v++, row += LANES)
                if (outward) store(row, fused(x, own[v], load(row)));
                else own[v] = fused(x, load(row), own[v]);
        }
        if (!outward)
            UNROLL for (int v = 0; v < vectors; v++) store(by_row + v * LANES, own[v]);
    }
}

INLINE void sparse_panels(const int outward, const Batch *batch, Upcoming next,
                          double *table, int64_t width, double *by_row) {
    for (int64_t c = 0; c < width; c += SPREAD * LANES) {
#define CASE(n)                                                                            \
    case n: sparse_exchange(n, outward, batch, next, table + c, width, by_row + c); break
        switch (MIN((width - c) / LANES, SPREAD)) {
            CASE(1); CASE(2); CASE(3); CASE(4); CASE(5);
            CASE(6); CASE(7); CASE(8); CASE(9); CASE(10);
        }
#undef CASE
    }
}

/* An m x depth matrix whose element (i, k) is data[i * row_step + k * depth_step]. */
typedef struct {
    const double *data;
    int64_t m, depth, row_step, depth_step;
} Strided;

/* `height` rows of out += a @ b, from row i on, with the sums in registers. */
INLINE void strided_tile(const int height, const int vectors, Strided a, int64_t i,
                         const double *b, int64_t width, double *out) {
    Vector sums[STRIDED_ROWS][3];
    const double *from = a.data + i * a.row_step;
    out += i * width;
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < vectors; v++)
            sums[r][v] = load(out + r * width + v * LANES);
    for (int64_t k = 0; k < a.depth; k++, from += a.depth_step, b += width)
        UNROLL for (int r = 0; r < height; r++)
            UNROLL for (int v = 0; v < vectors; v++)
                sums[r][v] =
                fused(splat(from[r * a.row_step]), load(b + v * LANES), sums[r][v]);
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < vectors; v++)
            store(out + r * width + v * LANES, sums[r][v]);
}

INLINE void strided_panel(const int vectors, Strided a, const double *b, int64_t width,
                          double *out) {
    int64_t i = 0;
    for (; i + STRIDED_ROWS <= a.m; i += STRIDED_ROWS)
        strided_tile(STRIDED_ROWS, vectors, a, i, b, width, out);
    for (; i + 2 <= a.m; i += 2) strided_tile(2, vectors, a, i, b, width, out);
    if (i < a.m) strided_tile(1, vectors, a, i, b, width, out);
}

/* out += a @ b */
INLINE void add_strided(Strided a, const double *b, int64_t width, double *out) {
    for (int64_t c = 0, left = width / LANES, vectors; left;
         c += vectors * LANES, left -= vectors) {
        vectors = left == 4 ? 2 : MIN(left, 3);
        if (vectors == 3) strided_panel(3, a, b + c, width, out + c);
        else if (vectors == 2) strided_panel(2, a, b + c, width, out + c);
        else strided_panel(1, a, b + c, width, out + c);
    }
}

/* With one score a row, the features fill the lanes. */
static void gather_one(const Batch *batch, const double *table, double *scores) {
    const double *x = batch->values;
    int64_t d = batch->matrix->n_columns;
    for (int64_t r = 0; r < batch->n_rows; r++) {
        double sums[4] = {0};
        if (batch->matrix->starts.data) {
            int64_t i = batch->starts[r], stop = batch->starts[r + 1];
            for (; i + 4 <= stop; i += 4)
                UNROLL for (int k = 0; k < 4; k++)
                    sums[k] += x[i + k] * table[batch->columns[i + k]];
            for (; i < stop; i++) sums[0] += x[i] * table[batch->columns[i]];
        } else {
            Vector sum = splat(0);
            int64_t j = 0;
            for (; j + LANES <= d; j += LANES)
                sum = fused(load(x + r * d + j), load(table + j), sum);
            for (; j < d; j++) sums[0] += x[r * d + j] * table[j];
            sums[1] = sum_lanes(sum);
        }
        scores[r] += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

static void scatter_one(const Batch *batch, Upcoming next, const double *restrict amounts,
                        double *restrict sums) {
    const double *x = batch->values;
    int64_t d = batch->matrix->n_columns;
    for (int64_t r = 0; r < batch->n_rows; r++)
        if (batch->matrix->starts.data)
            for (int64_t i = batch->starts[r]; i < batch->starts[r + 1]; i++) {
                prefetch_input(next, i);
                sums[batch->columns[i]] += amounts[r] * x[i];
            }
        else {
            for (int64_t j = 0; j < d; j += 8) prefetch_input(next, r * d + j);
            for (int64_t j = 0; j < d; j++) sums[j] += amounts[r] * x[r * d + j];
        }
}

/* scores += batch @ table */
static void gather_scores(const Batch *batch, const double *table, int64_t width,
                          double *scores) {
    int64_t d = batch->matrix->n_columns;
    if (width == 1) gather_one(batch, table, scores);
    else if (batch->matrix->starts.data)
        sparse_panels(0, batch, (Upcoming){0}, (double *)table, width, scores);
    else
        add_strided((Strided){batch->values, batch->n_rows, d, d, 1}, table, width, scores);
}

/* sums += batch.T @ amounts, while the input is fetched from row `next_row` on. */
static void scatter_amounts(const Batch *batch, int64_t next_row, const double *amounts,
                            int64_t width, double *sums) {
    int64_t d = batch->matrix->n_columns;
    Upcoming next = upcoming(batch->matrix, next_row);
    if (width == 1) scatter_one(batch, next, amounts, sums);
    else if (batch->matrix->starts.data)
        sparse_panels(1, batch, next, sums, width, (double *)amounts);
    else
        add_strided((Strided){batch->values, d, batch->n_rows, 1, d}, amounts, width, sums);
}

static void add_to_rows(double *restrict rows, int64_t n_rows, int64_t width,
                        const double *restrict term) {
    for (int64_t r = 0; r < n_rows; r++)
        for (int64_t c = 0; c < width; c++) rows[r * width + c] += term[c];
}

static void sum_rows(const double *restrict rows, int64_t n_rows, int64_t width,
                     double *restrict sums) {
    if (width == 1) *sums += sum_of(rows, n_rows);
    else
        for (int64_t c = 0; c < width; c += LANES) {
            Vector sum = splat(0);
            for (int64_t r = 0; r < n_rows; r++) sum += load(rows + r * width + c);
            store(sums + c, load(sums + c) + sum);
        }
}

INLINE Vector choose(Bits mask, Vector yes, Vector no) {
    return (Vector)(((Bits)yes & mask) | ((Bits)no & ~mask));
}

/* Two classes keep the smaller probability, so that p (1 - p) is exact in both tails. */
static double binary_residuals(double *scores, int64_t n_rows, const int32_t *labels,
                               const double *weights, double *smaller) {
    double loss = 0;
    for (int64_t r = 0; r < n_rows; r++) smaller[r] = -fabs(scores[r]);
    exponentiate(smaller, n_rows, smaller);
    for (int64_t r = 0; r < n_rows; r++)
        loss += weights[r] * (MAX(0, (1 - 2 * labels[r]) * scores[r]) + log1p(smaller[r]));
    for (int64_t r = 0; r < n_rows; r++) {
        double sign = 1 - 2 * labels[r], odds = smaller[r], larger = 1 / (1 + odds);
        smaller[r] = odds * larger;
        scores[r] = weights[r] * sign * (sign * scores[r] > 0 ? 1 : odds) * larger;
    }
    return loss;
}

/* Replace scores by weight * (probability - truth), and return the weighted log loss.
 *
 * The true class is summed apart from the others: the loss and the residual of a row that
 * is all but certain keep their digits. Each stage runs over all the rows before the next,
 * since a single row is one long chain of latencies. */
static double residuals(double *scores, int64_t n_rows, int64_t width, int64_t n_classes,
                        const int32_t *labels, const double *weights,
                        double *probabilities) {
    if (width == 1) return binary_residuals(scores, n_rows, labels, weights, probabilities);
    double behind[BATCH_ROWS], own[BATCH_ROWS], others[BATCH_ROWS], loss = 0;
    Vector lane;
    UNROLL for (int i = 0; i < LANES; i++) lane[i] = i;

    for (int64_t r = 0; r < n_rows; r++) {
        double *z = scores + r * width;
        Vector peaks = splat(-INFINITY);
        behind[r] = -z[labels[r]];
        for (int64_t c = 0; c < width; c += LANES) {
            Bits real = (Bits)(lane < (double)(n_classes - c));
            store(z + c, choose(real, load(z + c), splat(-INFINITY)));
            peaks = larger(load(z + c), peaks);
        }
        double peak = max_lanes(peaks);
        behind[r] += peak;
        for (int64_t c = 0; c < width; c += LANES) store(z + c, load(z + c) - peak);
    }
    exponentiate(scores, n_rows * width, scores);
    for (int64_t r = 0; r < n_rows; r++) {
        double *z = scores + r * width;
        Vector sums = splat(0);
        for (int64_t c = 0; c < width; c += LANES)
            sums += choose((Bits)(lane == (double)(labels[r] - c)), splat(0), load(z + c));
        own[r] = z[labels[r]], others[r] = sum_lanes(sums);
    }
    for (int64_t r = 0; r < n_rows; r++) {
        double *z = scores + r * width, scale = 1 / (own[r] + others[r]);
        for (int64_t c = 0; c < width; c += LANES) {
            Vector p = load(z + c) * scale;
            store(probabilities + r * width + c, p), store(z + c, p * weights[r]);
        }
        z[labels[r]] = -others[r] * scale * weights[r];
        loss += weights[r] * (behind[r] + log1p(others[r] + (own[r] - 1)));
    }
    return loss;
}

/* Replace a change of the scores by the change that it makes to the residuals. */
static void curve(double *restrict scores, int64_t n_rows, int64_t width,
                  const double *restrict weights, const double *restrict p) {
    if (width == 1) {
        for (int64_t r = 0; r < n_rows; r++) scores[r] *= weights[r] * p[r] * (1 - p[r]);
        return;
    }
    for (int64_t r = 0; r < n_rows; r++, scores += width, p += width) {
        Vector sums = splat(0);
        for (int64_t c = 0; c < width; c += LANES)
            sums = fused(load(p + c), load(scores + c), sums);
        double mean = sum_lanes(sums);
        for (int64_t c = 0; c < width; c += LANES)
            store(scores + c, (load(scores + c) - mean) * (load(p + c) * weights[r]));
    }
}
