/* C = A B for stacks of float32 matrices, skipping the zeros of A.
 *
 * Behind a ReLU, half to nine tenths of the activations and of their gradients are exactly zero,
 * and a BLAS multiplies them all the same. Here each row of A gets a bit mask of its non-zeros,
 * and each set bit adds one scaled row of a tile of B that is small enough to stay in L1.
 * Every output is summed in the order of k, whatever the thread count or the stack's height.
 */
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#define VECTORS 8
#define NONZERO(p) _mm512_cmp_ps_mask(_mm512_loadu_ps(p), _mm512_setzero_ps(), _CMP_NEQ_UQ)
#elif defined(__AVX2__) && defined(__FMA__)
#define LANES 8
#define VECTORS 12
#define NONZERO(p) \
    _mm256_movemask_ps(_mm256_cmp_ps(_mm256_loadu_ps(p), _mm256_setzero_ps(), _CMP_NEQ_UQ))
#else
#error "needs AVX2 and FMA"
#endif

#define WIDTH (LANES * VECTORS) /* columns of a tile */
#define DEPTH 64                /* rows of a tile: the bits of one mask */
#define HEIGHT 512              /* rows of A that share one packing of a tile */
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef float Vector __attribute__((vector_size(LANES * 4), may_alias));
typedef struct { float *data; int64_t stack, row, column; } Matrix; /* strides, in floats */
typedef struct { int64_t stack, m, k, n, relu; Matrix a, b, c, bias, gate; } Product;

static inline void transpose8(float *to, int64_t to_row, const float *from, int64_t from_row) {
    for (int half = 0; half < 8; half += 4) {
        __m256 r[4];
        for (int i = 0; i < 4; i++)
            r[i] = _mm256_set_m128(_mm_loadu_ps(from + (i + 4) * from_row + half),
                                   _mm_loadu_ps(from + i * from_row + half));
        __m256 a = _mm256_unpacklo_ps(r[0], r[1]), b = _mm256_unpackhi_ps(r[0], r[1]);
        __m256 c = _mm256_unpacklo_ps(r[2], r[3]), d = _mm256_unpackhi_ps(r[2], r[3]);
        _mm256_storeu_ps(to + (half + 0) * to_row, _mm256_shuffle_ps(a, c, 0x44));
        _mm256_storeu_ps(to + (half + 1) * to_row, _mm256_shuffle_ps(a, c, 0xEE));
        _mm256_storeu_ps(to + (half + 2) * to_row, _mm256_shuffle_ps(b, d, 0x44));
        _mm256_storeu_ps(to + (half + 3) * to_row, _mm256_shuffle_ps(b, d, 0xEE));
    }
}

/* Copy a matrix of any strides into rows that are contiguous. */
static void gather(float *restrict to, int64_t to_row, const float *restrict from, int64_t row,
                   int64_t column, int64_t rows, int64_t columns) {
    if (column == 1) {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++) to[i * to_row + j] = from[i * row + j];
        return;
    }
    int64_t rows8 = row == 1 ? rows & ~7 : 0, columns8 = columns & ~7;
    for (int64_t i = 0; i < rows8; i += 8)
        for (int64_t j = 0; j < columns8; j += 8)
            transpose8(to + i * to_row + j, to_row, from + j * column + i, column);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = i < rows8 ? columns8 : 0; j < columns; j++)
            to[i * to_row + j] = from[i * row + j * column];
}

static inline uint64_t nonzeros(const float *a, int64_t count) {
    uint64_t mask = 0;
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES) mask |= (uint64_t)NONZERO(a + j) << j;
    for (; j < count; j++) mask |= (uint64_t)(a[j] != 0) << j;
    return mask;
}

/* Inlined once per value of `vectors`, so that the sums live in registers. */
static inline __attribute__((always_inline)) void accumulate(
    const int vectors, Vector *sums, const Vector *start, int64_t start_row, const Vector *tile,
    const float *a, int64_t a_row, const uint64_t *masks, int64_t rows) {
    for (int64_t i = 0; i < rows; i++, a += a_row) {
        Vector sum[VECTORS];
        for (int j = 0; j < DEPTH; j += 16) __builtin_prefetch(a + 2 * a_row + j);
        for (int v = 0; v < vectors; v++) sum[v] = start[i * start_row + v];
        for (uint64_t mask = masks[i]; mask; mask &= mask - 1) {
            int64_t j = __builtin_ctzll(mask);
            for (int v = 0; v < vectors; v++) sum[v] += a[j] * tile[j * vectors + v];
        }
        for (int v = 0; v < vectors; v++) sums[i * vectors + v] = sum[v];
    }
}

static void store(const Product *p, int64_t s, int64_t top, int64_t rows, int64_t left,
                  int64_t columns, const float *sums, int64_t width) {
    float *c = p->c.data + s * p->c.stack + top * p->c.row + left * p->c.column;
    if (p->c.column != 1) {
        gather(c, p->c.column, sums, 1, width, columns, rows);
        return;
    }
    for (int64_t i = 0; i < rows; i++) {
        float *restrict to = c + i * p->c.row;
        const float *sum = sums + i * width;
        if (p->gate.data) {
            const float *gate = p->gate.data + s * p->gate.stack + (top + i) * p->gate.row + left;
            for (int64_t j = 0; j < columns; j++) to[j] = gate[j] <= 0 ? 0 : sum[j];
        } else if (p->relu) {
            for (int64_t j = 0; j < columns; j++) to[j] = sum[j] < 0 ? 0 : sum[j];
        } else {
            memcpy(to, sum, columns * 4);
        }
    }
}

/* The columns of C from `left`, for matrix s of the stack. */
static void strip(const Product *p, int64_t s, int64_t left, int64_t columns, const float *a,
                  int64_t a_row, const uint64_t *masks) {
    Vector tile[DEPTH * VECTORS], sums[HEIGHT * VECTORS], bias[VECTORS] = {0};
    int vectors = (columns + LANES - 1) / LANES;
    if (p->bias.data) memcpy(bias, p->bias.data + s * p->bias.stack + left, columns * 4);
    for (int j = 1; j <= DEPTH; j++) tile[j * vectors - 1] = (Vector){0};
    for (int64_t top = 0; top < p->m; top += HEIGHT) {
        int64_t rows = MIN(HEIGHT, p->m - top);
        for (int64_t k = 0; k < p->k; k += DEPTH) {
            const float *b = p->b.data + s * p->b.stack + k * p->b.row + left * p->b.column;
            gather((float *)tile, vectors * LANES, b, p->b.row, p->b.column, MIN(DEPTH, p->k - k),
                   columns);
#define CASE(count)                                                                         \
    case count:                                                                             \
        accumulate(count, sums, k ? sums : bias, k ? count : 0, tile, a + top * a_row + k,  \
                   a_row, masks + k / DEPTH * p->m + top, rows);                            \
        break;
            switch (vectors) {
                CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)
#if VECTORS == 12
                CASE(9) CASE(10) CASE(11) CASE(12)
#endif
            }
        }
        store(p, s, top, rows, left, columns, (float *)sums, vectors * LANES);
    }
}

/* C, bias and gate have contiguous rows; or C has contiguous columns, and no ReLU or gate.
 * Returns 0, or 1 when out of memory. */
int product(const Product *p) {
    int64_t words = (p->k + DEPTH - 1) / DEPTH * p->m;
    int64_t vectors = (p->n + LANES - 1) / LANES, strips = (vectors + VECTORS - 1) / VECTORS;
    int64_t copied = p->a.column == 1 ? 0 : p->m * p->k;
    uint64_t *masks = malloc(words * 8 + copied * 4);
    if (!masks) return 1;
    unsigned denormal_mode = _mm_getcsr();
    for (int64_t s = 0; s < p->stack; s++) {
        float *a = p->a.data + s * p->a.stack;
        int64_t a_row = p->a.row;
        if (copied) {
            gather((float *)(masks + words), p->k, a, a_row, p->a.column, p->m, p->k);
            a = (float *)(masks + words);
            a_row = p->k;
        }
        for (int64_t i = 0; i < p->m; i++)
            for (int64_t k = 0; k < p->k; k += DEPTH)
                masks[k / DEPTH * p->m + i] = nonzeros(a + i * a_row + k, MIN(DEPTH, p->k - k));
#pragma omp parallel for if (strips > 1 && p->m * p->k > 8192)
        for (int64_t t = 0; t < strips; t++) {
            int64_t left = t * vectors / strips * LANES;
            int64_t right = MIN((t + 1) * vectors / strips * LANES, p->n);
            _mm_setcsr(denormal_mode);
            strip(p, s, left, right - left, a, a_row, masks);
        }
    }
    free(masks);
    return 0;
}
