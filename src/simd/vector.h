/* A vector of LANES doubles, in the compiler's portable vector extensions. */
#pragma once

#include <stdint.h>
#include <string.h>
#if defined(__FMA__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Called with constant arguments, such a function is a template. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define RARELY(condition) __builtin_expect(condition, 0)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef double Vector __attribute__((vector_size(8 * LANES)));
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));

INLINE Vector splat(double x) { return x - (Vector){0}; }

INLINE Vector load(const double *from) {
    Vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* Elements i on of an array of float32 if `single`, else of float64. */
INLINE Vector load_either(int single, const char *from, int64_t i) {
    if (!single) return load((const double *)from + i);
#if LANES == 8 && defined(__AVX512F__)
    return _mm512_cvtps_pd(_mm256_loadu_ps((const float *)from + i));
#elif LANES == 4 && defined(__FMA__)
    return _mm256_cvtps_pd(_mm_loadu_ps((const float *)from + i));
#else
    Vector v;
    UNROLL for (int k = 0; k < LANES; k++) v[k] = ((const float *)from)[i + k];
    return v;
#endif
}

INLINE void store(double *to, Vector v) { memcpy(to, &v, sizeof v); }

/* a * b + c, rounded once where the CPU can. */
INLINE Vector fused(Vector a, Vector b, Vector c) {
#if LANES == 8 && defined(__AVX512F__)
    return _mm512_fmadd_pd(a, b, c);
#elif LANES == 4 && defined(__FMA__)
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
    return (Vector)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
#else
    return a * b + c;
#endif
}

/* a where a > b, else b: also where either is NaN. */
INLINE Vector larger(Vector a, Vector b) {
#if LANES == 4 && defined(__FMA__)
    return _mm256_max_pd(a, b);
#else
    Bits take_a = (Bits)(a > b);
    return (Vector)(((Bits)a & take_a) | ((Bits)b & ~take_a));
#endif
}

INLINE double sum_lanes(Vector v) {
    UNROLL for (int half = LANES / 2; half; half /= 2)
        UNROLL for (int i = 0; i < half; i++) v[i] += v[i + half];
    return v[0];
}

INLINE double max_lanes(Vector v) {
    UNROLL for (int half = LANES / 2; half; half /= 2)
        UNROLL for (int i = 0; i < half; i++) v[i] = MAX(v[i], v[i + half]);
    return v[0];
}

/* Lane i of the result is lane picks[i] of a and b, laid end to end. */
INLINE Vector pick(Vector a, Vector b, Bits picks) {
#if defined(__clang__)
    Vector result;
    UNROLL for (int i = 0; i < LANES; i++)
        result[i] = picks[i] < LANES ? a[picks[i]] : b[picks[i] - LANES];
    return result;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

/* Swap the off-diagonal quarters of a square of vectors, then theirs, and so on. */
INLINE void transpose_square(Vector *square) {
    UNROLL for (int half = LANES / 2; half; half /= 2) {
        Bits low = {0};
        UNROLL for (int i = 0; i < LANES; i++) low[i] = i & half ? LANES + i - half : i;
        UNROLL for (int r = 0; r < LANES; r++) {
            if (r & half) continue;
            Vector a = square[r], b = square[r + half];
            square[r] = pick(a, b, low), square[r + half] = pick(a, b, low + half);
        }
    }
}

/* exp(x) for x <= 0, to about one ulp, and exactly 1 at 0.
 *
 * With x = n log 2 + r and |r| <= log(2) / 2, the Taylor series of exp(r) is done at degree
 * 13, and n goes straight into the exponent. Results under 3e-308 become 0: subnormal
 * numbers cost over a hundred cycles each on some CPUs, and naive Bayes makes many. */
INLINE Vector exp_nonpositive(Vector x) {
    const double lowest = -708, round_by = 0x1.8p52, log2_e = 0x1.71547652b82fep0;
    const double log_2_high = 0x1.62e42fee00000p-1, log_2_low = 0x1.a39ef35793c76p-33;
    static const double factorial[] = {
        1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600,
        6227020800};

    Bits normal = (Bits)(x > lowest);
    x = (Vector)((Bits)x & normal);
    Vector rounded = fused(x, splat(log2_e), splat(round_by)), n = rounded - round_by;
    Vector r = fused(n, splat(-log_2_low), fused(n, splat(-log_2_high), x));

    /* Even and odd powers apart: two short chains of latency in place of a long one. */
    Vector r2 = r * r, even = splat(1 / factorial[12]), odd = splat(1 / factorial[13]);
    UNROLL for (int k = 10; k >= 2; k -= 2) {
        even = fused(even, r2, splat(1 / factorial[k]));
        odd = fused(odd, r2, splat(1 / factorial[k + 1]));
    }
    Vector series = 1 + fused(fused(odd, r, even), r2, r);
    return (Vector)(((Bits)series + ((Bits)rounded << 52)) & normal);
}
