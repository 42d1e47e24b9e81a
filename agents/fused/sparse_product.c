/* C = A B for stacks of float32 matrices, skipping the zeros of A.
 *
 * Behind a ReLU, half to nine tenths of the activations and of their gradients are exactly zero,
 * and a BLAS multiplies them all the same. Here the rows of A are taken in groups, with a bit mask
 * of the columns in which any of them is non-zero. Each set bit adds one row of a panel of B,
 * scaled, to sums that stay in registers. Every output is summed in the order of k, whatever the
 * grouping, the thread count or the stack's height, so none of those changes a result.
 *
 * A group of several rows uses each load of B several times, but skips only the zeros that its rows
 * share. A row alone skips all of its own, and needs a wide, shallow panel that stays in the L1
 * cache. Each product takes the shape that suits its zeros.
 */
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#define ROWS 5    /* of A, in a group */
#define VECTORS 5 /* across its panel; ROWS x VECTORS sums must leave a few registers free */
#define WIDE 10   /* across the panel of a row alone */
typedef __m512 Vector; /* which may alias floats */
#define FIRST(lanes) ((__mmask16)((1u << (lanes)) - 1))
#define LOAD(p, lanes) _mm512_maskz_loadu_ps(FIRST(lanes), p)
#define STORE(p, lanes, x) _mm512_mask_storeu_ps(p, FIRST(lanes), x)
#define ADD_SCALED(sum, a, b) sum = _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum)
#define NONZERO(x) _mm512_cmp_ps_mask(x, (Vector){0}, _CMP_NEQ_UQ)
#define WHERE(x, test, y) /* y where x passes the test against 0, and 0 elsewhere */ \
    _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, (Vector){0}, test), y)
#elif defined(__AVX2__) && defined(__FMA__)
#define LANES 8
#define ROWS 4
#define VECTORS 3
#define WIDE 12
typedef __m256 Vector;
#define FIRST(lanes) \
    _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
/* A masked store is many times slower than a whole one on AMD's cores. */
#define LOAD(p, lanes) \
    ((lanes) == LANES ? _mm256_loadu_ps(p) : _mm256_maskload_ps(p, FIRST(lanes)))
#define STORE(p, lanes, x) \
    ((lanes) == LANES ? _mm256_storeu_ps(p, x) : _mm256_maskstore_ps(p, FIRST(lanes), x))
#define ADD_SCALED(sum, a, b) sum = _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum)
#define NONZERO(x) _mm256_movemask_ps(_mm256_cmp_ps(x, (Vector){0}, _CMP_NEQ_UQ))
#define WHERE(x, test, y) _mm256_and_ps(_mm256_cmp_ps(x, (Vector){0}, test), y)
#else
#error "needs AVX2 and FMA"
#endif

#define BITS 64   /* of one mask, and the rows of the panel of a row alone */
#define DEPTH 512 /* rows of a group's panel */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define COUNT(items, each) (((items) + (each) - 1) / (each))
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

typedef struct { float *data; int64_t stack, row, column; } Matrix; /* strides, in floats */
typedef struct { int64_t stack, m, k, n, relu; Matrix a, b, c, bias, gate; } Product;

/* Where the non-zeros of A are. */
typedef struct {
    int64_t words;   /* masks in a row */
    int64_t *rows;   /* those that are all zero come last */
    uint64_t *masks; /* in that order */
    uint64_t *used;  /* the union of all rows' masks */
    int alone;       /* whether the rows are taken one at a time */
} Pattern;

INLINE void transpose8(float *to, int64_t to_row, const float *from, int64_t from_row) {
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

/* Copy a matrix of any strides into rows that are contiguous. Transposing is the fast case. */
static void gather(float *restrict to, int64_t to_row, const float *restrict from, int64_t row,
                   int64_t column, int64_t rows, int64_t columns) {
    if (row != 1 || rows < 8 || columns < 8) {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++) to[i * to_row + j] = from[i * row + j * column];
        return;
    }
    for (int64_t top = 0; top < rows; top += 16)
        for (int64_t left = 0; left < columns; left += 8)
            for (int64_t half = top; half < MIN(top + 16, rows); half += 8) {
                int64_t i = MIN(half, rows - 8), j = MIN(left, columns - 8); /* the last overlap */
                transpose8(to + i * to_row + j, to_row, from + j * column + i, column);
            }
}

INLINE uint64_t nonzeros(const float *a, int64_t count) {
    uint64_t mask = 0;
    if (count >= BITS)
        EACH(v, BITS / LANES)
            mask |= (uint64_t)NONZERO(LOAD(a + v * LANES, LANES)) << v * LANES;
    else
        for (int64_t j = 0; j < count; j += LANES)
            mask |= (uint64_t)NONZERO(LOAD(a + j, MIN(LANES, count - j))) << j;
    return mask;
}

/* Word w of the mask of a group that starts at `masks`. */
INLINE uint64_t united(const int height, const uint64_t *masks, int64_t words, int64_t w) {
    uint64_t mask = 0;
    EACH(r, height) mask |= masks[r * words + w];
    return mask;
}

static void survey(const Product *p, Pattern *pattern) {
    int64_t words = pattern->words, padded = COUNT(p->m, ROWS) * ROWS, front = 0, back = p->m;
    int64_t alone = 0, grouped = 0; /* the rows of B that each shape would add up */
    memset(pattern->masks, 0, padded * words * 8);
    memset(pattern->used, 0, words * 8);
    for (int64_t i = 0; i < p->m; i++) {
        uint64_t any = 0, *masks = pattern->masks + front * words;
        for (int64_t w = 0; w < words; w++) {
            uint64_t mask = nonzeros(p->a.data + i * p->a.row + w * BITS, p->k - w * BITS);
            masks[w] = mask, pattern->used[w] |= mask, any |= mask;
            alone += __builtin_popcountll(mask);
        }
        pattern->rows[any ? front++ : --back] = i;
    }
    /* The last group is filled up with copies of a row, which compute and store the same. */
    for (int64_t i = p->m; i < padded; i++) pattern->rows[i] = pattern->rows[i - 1];
    for (uint64_t *group = pattern->masks; group < pattern->masks + front * words;) {
        for (int64_t w = 0; w < words; w++)
            grouped += ROWS * __builtin_popcountll(united(ROWS, group, words, w));
        group += ROWS * words;
    }
    /* Each shallow panel loads and stores the sums again, which costs as much as 8 rows. */
    pattern->alone = p->n > WIDE / 2 * LANES && alone + 8 * front * words < grouped;
}

/* The two functions below are inlined once per shape: the `height` of a group, and the `vectors`
 * across a panel. So their loops unroll, and the sums live in registers. */
#define PART(v) ((v) == vectors - 1 ? tail : LANES) /* the lanes that are inside C */
#define EACH_SUM EACH(r, height) EACH(v, vectors)
#define IN(matrix) ((matrix).data + rows[r] * (matrix).row + v * LANES)

/* Copy `depth` rows of B from `top`, or at least those that A uses. */
INLINE void pack(const int vectors, int tail, Vector *panel, const Product *p,
                 const Pattern *pattern, int64_t top, int64_t depth) {
    const float *b = p->b.data + top * p->b.row;
    if (p->b.column != 1) {
        if (p->n % LANES)
            for (int64_t j = 1; j <= depth; j++) panel[j * vectors - 1] = (Vector){0};
        gather((float *)panel, vectors * LANES, b, p->b.row, p->b.column, depth, p->n);
        return;
    }
    for (int64_t w = 0; w * BITS < depth; w++)
        for (uint64_t mask = pattern->used[top / BITS + w]; mask; mask &= mask - 1) {
            int64_t j = w * BITS + __builtin_ctzll(mask);
            EACH(v, vectors) panel[j * vectors + v] = LOAD(b + j * p->b.row + v * LANES, PART(v));
        }
}

/* Add to C what the panel of B's rows from `top` gives. The last panel applies ReLU or the gate. */
INLINE void multiply(const int height, const int vectors, Vector *panel, const Product p,
                     const Pattern pattern, int64_t top) {
    const int64_t depth = MIN(height == 1 ? BITS : DEPTH, p.k - top);
    const int64_t words = height == 1 ? 1 : COUNT(depth, BITS);
    const int tail = p.n - (vectors - 1) * LANES;
    const int last = top + depth == p.k, relu = last && p.relu, gated = last && p.gate.data;
    pack(vectors, tail, panel, &p, &pattern, top, depth);
    for (int64_t i = 0; i < p.m; i += height) {
        const uint64_t *masks = pattern.masks + i * pattern.words + top / BITS;
        if (height == 1 && top && !*masks && !relu && !gated) continue;
        int64_t rows[ROWS];
        const float *a[ROWS];
        EACH(r, height) rows[r] = pattern.rows[i + r], a[r] = p.a.data + rows[r] * p.a.row + top;
        if (height > 1 && !top) EACH_SUM __builtin_prefetch(IN(p.c), 1, 2);
        if (height > 1 && gated) EACH_SUM __builtin_prefetch(IN(p.gate), 0, 2);

        Vector sum[ROWS][VECTORS + WIDE];
        if (top) EACH_SUM sum[r][v] = LOAD(IN(p.c), PART(v));
        else if (p.bias.data) EACH_SUM sum[r][v] = LOAD(p.bias.data + v * LANES, PART(v));
        else EACH_SUM sum[r][v] = (Vector){0};
        for (int64_t w = 0; w < words; w++)
            for (uint64_t mask = united(height, masks, pattern.words, w); mask; mask &= mask - 1) {
                int64_t j = w * BITS + __builtin_ctzll(mask);
                EACH_SUM ADD_SCALED(sum[r][v], a[r][j], panel[j * vectors + v]);
            }
        if (gated) EACH_SUM sum[r][v] = WHERE(LOAD(IN(p.gate), PART(v)), _CMP_NLE_UQ, sum[r][v]);
        if (relu) EACH_SUM sum[r][v] = WHERE(sum[r][v], _CMP_NLT_UQ, sum[r][v]);
        EACH_SUM STORE(IN(p.c), PART(v), sum[r][v]);
    }
}

static Matrix moved(Matrix matrix, int64_t stack, int64_t column) {
    if (matrix.data) matrix.data += stack * matrix.stack + column * matrix.column;
    return matrix;
}

/* The product that gives `columns` columns of C from `left`, in matrix s of the stack. */
static Product part(Product p, int64_t s, int64_t left, int64_t columns) {
    p.a = moved(p.a, s, 0), p.b = moved(p.b, s, left), p.c = moved(p.c, s, left);
    p.bias = moved(p.bias, s, left), p.gate = moved(p.gate, s, left), p.n = columns;
    return p;
}

/* A product that is at most one panel wide. Returns 0, or 1 when out of memory. */
static int strip(Product p, const Pattern *pattern) {
    int vectors = COUNT(p.n, LANES);
    Vector panel[DEPTH * VECTORS];
    Matrix c = p.c;
    if (c.column != 1) { /* it is computed in rows, and transposed at the end */
        float *rows = aligned_alloc(sizeof(Vector), p.m * vectors * sizeof(Vector));
        if (!rows) return 1;
        p.c = (Matrix){rows, 0, vectors * LANES, 1};
    }
    for (int64_t top = 0; top < p.k; top += pattern->alone ? BITS : DEPTH) {
#define SHAPE(height, count, most) \
    if (count <= most && vectors == count) multiply(height, count, panel, p, *pattern, top);
#define GROUP(count) SHAPE(ROWS, count, VECTORS)
#define ALONE(count) SHAPE(1, count, WIDE)
        if (pattern->alone) { /* whose strips are at least half of WIDE */
            ALONE(5) ALONE(6) ALONE(7) ALONE(8) ALONE(9) ALONE(10) ALONE(11) ALONE(12)
        } else {
            GROUP(1) GROUP(2) GROUP(3) GROUP(4) GROUP(5)
        }
    }
    if (c.column != 1) {
        gather(c.data, c.column, p.c.data, 1, p.c.row, p.n, p.m);
        free(p.c.data);
    }
    return 0;
}

/* A product of a single row, as in acting. Each row of B is used once, so a copy would not pay. */
static void one_row(Product p) {
#define STREAMS 6 /* rows of B that are read at once, since they come from a far cache */
#define EACH_VECTOR for (int64_t j = 0; j < p.n; j += LANES)
#define INSIDE MIN(LANES, p.n - j)
    Vector sum[COUNT(p.n, LANES)];
    EACH_VECTOR sum[j / LANES] = p.bias.data ? LOAD(p.bias.data + j, INSIDE) : (Vector){0};
    for (int64_t i = 0; i < p.k; i += BITS)
        for (uint64_t mask = nonzeros(p.a.data + i, p.k - i); mask;) {
            float a[STREAMS];
            const float *b[STREAMS];
            EACH(r, STREAMS) { /* past the last non-zero, a row is added once more, times zero */
                const int64_t row = mask ? i + __builtin_ctzll(mask) : 0;
                a[r] = mask ? p.a.data[row] : 0, b[r] = mask ? p.b.data + row * p.b.row : b[0];
                mask &= mask - 1;
            }
            EACH_VECTOR {
                Vector part = sum[j / LANES];
                EACH(r, STREAMS) ADD_SCALED(part, a[r], LOAD(b[r] + j, INSIDE));
                sum[j / LANES] = part;
            }
        }
    if (p.relu) EACH_VECTOR sum[j / LANES] = WHERE(sum[j / LANES], _CMP_NLT_UQ, sum[j / LANES]);
    EACH_VECTOR STORE(p.c.data + j, INSIDE, sum[j / LANES]);
}

/* The product of one pair of matrices. Returns 0, or 1 when out of memory. */
static int product(Product p) {
    if (p.m == 1 && p.a.column == 1 && p.b.column == 1 && p.c.column == 1 && !p.gate.data)
        return one_row(p), 0;
    int64_t m = p.m, k = p.k, padded = COUNT(m, ROWS) * ROWS, words = COUNT(k, BITS);
    int64_t copied = p.a.column == 1 ? 0 : m * k;
    uint64_t *memory = malloc((padded + (padded + 1) * words) * 8 + copied * 4);
    if (!memory) return 1;
    uint64_t *masks = memory + padded, *used = masks + padded * words;
    if (copied) {
        gather((float *)(used + words), k, p.a.data, p.a.row, p.a.column, m, k);
        p.a = (Matrix){(float *)(used + words), 0, k, 1};
    }
    Pattern pattern = {words, (int64_t *)memory, masks, used, 0};
    survey(&p, &pattern);
    int64_t vectors = COUNT(p.n, LANES), strips = COUNT(vectors, pattern.alone ? WIDE : VECTORS);
    unsigned denormal_mode = _mm_getcsr();
    int failed = 0;
#pragma omp parallel for if (strips > 1 && m * k > 8192) reduction(| : failed)
    for (int64_t t = 0; t < strips; t++) {
        int64_t left = t * vectors / strips * LANES;
        int64_t right = MIN((t + 1) * vectors / strips * LANES, p.n);
        _mm_setcsr(denormal_mode);
        failed |= strip(part(p, 0, left, right - left), &pattern);
    }
    free(memory);
    return failed;
}

/* Each matrix of the stack, through `count` products in turn. C, bias and gate have contiguous
 * rows; or C has contiguous columns, and no ReLU or gate. Returns 0, or 1 when out of memory. */
int products(const Product *all, int count) {
    for (int64_t s = 0; s < all->stack; s++)
        for (const Product *p = all; p < all + count; p++)
            if (product(part(*p, s, 0, p->n))) return 1;
    return 0;
}
