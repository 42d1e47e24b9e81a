/* Adam, and the step of a target network after it, in one pass through memory.
 *
 * Each multiply-add is spelled out, so that a number rounds the same wherever it lies in a pack.
 */
#include <immintrin.h>
#include <math.h>
#include <stdint.h>

#define LINE 16    /* floats in a cache line */
#define AHEAD 256  /* floats; the processor's own prefetching stops at each page's end */
#define BLOCK 8192 /* floats that one thread takes at a time */

typedef struct {
    float *parameters, *gradient, *mean, *square, *steps, *target;
    int64_t count;
    double lr, beta1, beta2, eps, weight_decay, tau;
} Adam;

static inline __attribute__((always_inline)) void
step(const Adam a, int64_t first, int64_t count, float rate, float unbias, int follow) {
#pragma omp simd
    for (int64_t i = first; i < first + count; i++) {
        float gradient = fmaf(a.weight_decay, a.parameters[i], a.gradient[i]);
        float mean = fmaf(1 - a.beta1, gradient - a.mean[i], a.mean[i]);
        float square = fmaf((float)(1 - a.beta2) * gradient, gradient, (float)a.beta2 * a.square[i]);
        float parameter = fmaf(-rate, mean / fmaf(sqrtf(square), unbias, a.eps), a.parameters[i]);
        a.mean[i] = mean, a.square[i] = square, a.parameters[i] = parameter;
        if (follow) a.target[i] = fmaf(a.tau, parameter - a.target[i], a.target[i]);
    }
}

/* With `follow`, the target moves a share tau of the way to the new parameters. */
void adam(const Adam *described, int follow) {
    const Adam a = *described;
    const double steps = ++*a.steps;
    const float rate = a.lr / (1 - pow(a.beta1, steps)), unbias = 1 / sqrt(1 - pow(a.beta2, steps));
    const unsigned denormal_mode = _mm_getcsr();
#pragma omp parallel for if (a.count > 4 * BLOCK) firstprivate(a)
    for (int64_t block = 0; block < a.count; block += BLOCK) {
        const int64_t end = block + BLOCK < a.count ? block + BLOCK : a.count;
        int64_t i = block;
        _mm_setcsr(denormal_mode);
        for (; i + LINE <= end; i += LINE) {
            __builtin_prefetch(a.parameters + i + AHEAD), __builtin_prefetch(a.gradient + i + AHEAD);
            __builtin_prefetch(a.mean + i + AHEAD), __builtin_prefetch(a.square + i + AHEAD);
            if (follow) __builtin_prefetch(a.target + i + AHEAD), step(a, i, LINE, rate, unbias, 1);
            else step(a, i, LINE, rate, unbias, 0);
        }
        step(a, i, end - i, rate, unbias, follow);
    }
}
