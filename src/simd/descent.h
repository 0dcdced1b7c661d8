/* Dual coordinate descent for logistic regression (Yu, Huang and Lin, 2011), on rows that
 * are ones times a scale. Their length is 1, and the intercept has a feature of 1.
 *
 * That feature would take half of each step, for the other rows to undo. So in each call
 * the intercept is also tied to where the last one left it, by a proximal term that lets
 * it move a tenth as far. The optimum is the same, and takes a third fewer passes.
 *
 * PROBLEMS regressions on the same rows go side by side, in single precision, so that a
 * feature's weights fill one cache line. A row costs one load of each of its lines, and
 * one store while they are still in L1. The next row's lines are prefetched meanwhile. */
#pragma once

#include "loops.h"
#include "vector.h"

typedef float Singles __attribute__((vector_size(8 * LANES), may_alias));

#define INTERCEPT_GAIN 0.1

enum { N_SINGLES = PROBLEMS / (2 * LANES), N_DOUBLES = PROBLEMS / LANES };

INLINE Vector either(Bits mask, Vector a, Vector b) {
    return (Vector)(((Bits)a & mask) | ((Bits)b & ~mask));
}

/* Solve t + cost * sigmoid(t) + offset = 0 from the guess t, and give sigmoid(t).
 *
 * Each equation is mirrored so that its root is negative. There it is convex and rising,
 * so Newton's method cannot fail. */
INLINE void solve_duals(double cost, const double *offset, double *t, double *sigmoid) {
    Vector u[N_DOUBLES], b[N_DOUBLES], p[N_DOUBLES], ceiling[N_DOUBLES];
    Bits as_given[N_DOUBLES];
    UNROLL for (int v = 0; v < N_DOUBLES; v++) {
        Vector given = load(offset + v * LANES), guess = load(t + v * LANES);
        as_given[v] = (Bits)(given > -cost / 2);
        b[v] = either(as_given[v], given, -given - cost);
        ceiling[v] = -larger(b[v], splat(0));
        u[v] = either(as_given[v], guess, -guess);
    }
    for (int iteration = 0; iteration < 100; iteration++) {
        Vector longest = splat(0);
        UNROLL for (int v = 0; v < N_DOUBLES; v++) {
            u[v] = -larger(-u[v], -ceiling[v]);
            Vector e = exp_nonpositive(u[v]), q = 1 / (1 + e), slope = e * q * q;
            Vector step = (u[v] + cost * e * q + b[v]) / (1 + cost * slope);
            u[v] -= step;
            p[v] = e * q - slope * step;
            longest = larger(longest, larger(step, -step));
        }
        if (max_lanes(longest) < 0.05) break;
    }
    UNROLL for (int v = 0; v < N_DOUBLES; v++) {
        store(t + v * LANES, either(as_given[v], u[v], -u[v]));
        store(sigmoid + v * LANES, either(as_given[v], p[v], 1 - p[v]));
    }
}

/* Rows come in random order, and a short one takes less time than a cache miss. */
INLINE void prefetch_state(const Descent *d, int64_t i) {
    UNROLL for (int p = 0; p <= PROBLEMS; p += 8) {
        __builtin_prefetch(d->duals + i * PROBLEMS + p);
        __builtin_prefetch(d->logits + i * PROBLEMS + p);
        __builtin_prefetch(d->scores + i * PROBLEMS + p);
        __builtin_prefetch(d->columns + d->starts[i] + 2 * p);
    }
    __builtin_prefetch(d->signs + i * PROBLEMS);
    __builtin_prefetch(d->scales + i), __builtin_prefetch(d->costs + i);
}

/* Visit some rows. Each gets its scores, and then the dual variables that are best given
 * those of the other rows. Returns the sum of the squared changes of those variables.
 * The two rows before the weights hold the intercepts' anchors, and the intercepts. */
static double descend(const Descent *d, const int64_t *order, int64_t n) {
    Singles(*weights)[N_SINGLES] = (Singles(*)[N_SINGLES])d->weights;
    float *intercepts = d->weights - PROBLEMS, *anchors = intercepts - PROBLEMS;
    const float *gains = d->gains;
    double bias[PROBLEMS], squares[PROBLEMS] = {0}, curvature = 1 + INTERCEPT_GAIN;
    for (int p = 0; p < PROBLEMS; p++) {
        bias[p] = intercepts[p] + (1 - INTERCEPT_GAIN) * (intercepts[p] - anchors[p]);
        anchors[p] = intercepts[p];
    }
    for (int64_t k = 0; k < n; k++) {
        int64_t i = order[k], next = order[MIN(k + 1, n - 1)];
        const int32_t *row = d->columns + d->starts[i];
        const int32_t *soon = d->columns + d->starts[next];
        int64_t size = d->starts[i + 1] - d->starts[i];
        int64_t n_soon = d->starts[next + 1] - d->starts[next];
        double *duals = d->duals + i * PROBLEMS, scale = d->scales[i], cost = d->costs[i];
        prefetch_state(d, order[MIN(k + 2, n - 1)]);

        union {
            Singles parts[N_SINGLES];
            float lanes[PROBLEMS];
        } sum = {0}, odd = {0}, change;
        for (int64_t j = 0; j + 1 < size; j += 2)
            UNROLL for (int v = 0; v < N_SINGLES; v++) {
                sum.parts[v] += weights[row[j]][v];
                odd.parts[v] += weights[row[j + 1]][v];
            }
        UNROLL for (int v = 0; v < N_SINGLES; v++) {
            if (size % 2) sum.parts[v] += weights[row[size - 1]][v];
            sum.parts[v] += odd.parts[v];
        }

        double signs[PROBLEMS], offset[PROBLEMS], sigmoid[PROBLEMS];
        double scores[PROBLEMS], steps[PROBLEMS];
        for (int p = 0; p < PROBLEMS; p++) signs[p] = d->signs[i * PROBLEMS + p];
        for (int p = 0; p < PROBLEMS; p++) scores[p] = scale * sum.lanes[p] + bias[p];
        UNROLL for (int p = 0; p < PROBLEMS; p += LANES) {
            store(d->scores + i * PROBLEMS + p, load(scores + p));
            store(offset + p,
                  load(signs + p) * load(scores + p) - curvature * load(duals + p));
        }
        solve_duals(curvature * cost, offset, d->logits + i * PROBLEMS, sigmoid);
        UNROLL for (int p = 0; p < PROBLEMS; p += LANES) {
            Vector sign = load(signs + p), dual = load(duals + p);
            Vector step = sign * (cost * load(sigmoid + p) - dual);
            store(duals + p, dual + sign * step);
            store(bias + p, load(bias + p) + INTERCEPT_GAIN * step);
            store(squares + p, load(squares + p) + step * step);
            store(steps + p, scale * step);
        }
        for (int p = 0; p < PROBLEMS; p++) change.lanes[p] = (float)steps[p];

        for (int64_t j = 0; j < size; j++) {
            if (j < n_soon) {
                __builtin_prefetch(weights + soon[j], 0, 2);
                __builtin_prefetch(gains + soon[j], 0, 2);
            }
            int32_t column = row[j];
            float gain = gains[column];
            UNROLL for (int v = 0; v < N_SINGLES; v++)
                weights[column][v] += gain * change.parts[v];
        }
    }
    double progress = 0;
    for (int p = 0; p < PROBLEMS; p++) {
        intercepts[p] = (float)bias[p];
        progress += squares[p];
    }
    return progress;
}
