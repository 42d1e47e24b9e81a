/* C = A B for stacks of float32 matrices, skipping the zeros of A.
 *
 * Behind a ReLU, half to nine tenths of the activations and of their gradients are exactly zero,
 * and a BLAS multiplies them all the same. Here the rows of A are taken in groups, with a bit mask
 * of the columns in which any of them is non-zero. Each set bit adds one row of a panel of B,
 * scaled, to sums that stay in registers. Every output is summed in the order of k, whatever the
 * grouping, the thread count or the stack's height, so none of those changes a result.
 *
 * A row alone skips all of its own zeros, and needs a wide, shallow panel that stays in the L1 cache.
 * Where C is too narrow for one row to keep the processor busy, several rows go together.
 *
 * The gradient behind a network's single output is an outer product, with zeros where units are
 * off. Where that is A, a unit that is mostly on goes into one sum for all rows, and is taken back
 * wherever it is off. Most of SAC's critics' units are such.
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
#define FOURS(p, apart) /* four floats from each of several places */                 \
    _mm512_insertf32x4(_mm512_insertf32x4(_mm512_insertf32x4(                         \
        _mm512_castps128_ps512(_mm_loadu_ps(p)), _mm_loadu_ps((p) + (apart)), 1),     \
        _mm_loadu_ps((p) + 2 * (apart)), 2), _mm_loadu_ps((p) + 3 * (apart)), 3)
#define SHUFFLE _mm512_shuffle_ps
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
#define FOURS(p, apart) _mm256_loadu2_m128((p) + (apart), p)
#define SHUFFLE _mm256_shuffle_ps
#else
#error "needs AVX2 and FMA"
#endif

#define BITS 64   /* of one mask, and the rows of the panel of a row alone */
#define DEPTH 512 /* rows of a group's panel */
#define POLLED 32 /* rows from which a unit is judged to be mostly on */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define COUNT(items, each) (((items) + (each) - 1) / (each))
#define HAS(masks, i) ((masks)[(i) / BITS] >> (i) % BITS & 1)
#define SET(masks, i) ((masks)[(i) / BITS] |= (uint64_t)1 << (i) % BITS)
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

typedef struct { float *data; int64_t stack, row, column; } Matrix; /* strides, in floats */
typedef struct { int64_t stack, m, k, n, relu; Matrix a, b, c, bias, gate; } Product;

/* One factor of an outer product, and a mask of the entries that have a part in the common sum.
 * The value of a unit that has one is negated, since it is taken back. */
typedef struct { float *values; uint64_t *sharing; } Factor;

/* Where the non-zeros of A are; or, in an outer product, where it departs from the common sum. */
typedef struct {
    int64_t words;   /* masks in a row */
    int64_t *rows;   /* those that are all zero come last */
    uint64_t *masks; /* in that order */
    uint64_t *used;  /* the union of all rows' masks */
    int alone;       /* whether the rows are taken one at a time */
    Factor of_rows, of_columns; /* in an outer product, where A is the second's values in each row */
} Pattern;

/* A thread keeps its working memory. If that were freed, each product would fault it in anew. */
typedef struct { void *data; size_t bytes; } Scratch;

static void *reserved(Scratch *scratch, size_t bytes) {
    if (!scratch->data || bytes > scratch->bytes) {
        free(scratch->data);
        *scratch = (Scratch){aligned_alloc(64, COUNT(bytes, 64) * 64), bytes};
    }
    return scratch->data;
}

/* Four neighbouring columns, of as many rows as a vector has lanes. */
INLINE void load_columns(Vector *columns, const float *from, int64_t row) {
    Vector r[4];
    EACH(i, 4) r[i] = FOURS(from + i * row, 4 * row);
    Vector a = SHUFFLE(r[0], r[1], 0x44), b = SHUFFLE(r[0], r[1], 0xEE);
    Vector c = SHUFFLE(r[2], r[3], 0x44), d = SHUFFLE(r[2], r[3], 0xEE);
    columns[0] = SHUFFLE(a, c, 0x88), columns[1] = SHUFFLE(a, c, 0xDD);
    columns[2] = SHUFFLE(b, d, 0x88), columns[3] = SHUFFLE(b, d, 0xDD);
}

/* Copy a matrix of any strides into rows that are contiguous. Transposing is the fast case. */
static void gather(float *restrict to, int64_t to_row, const float *restrict from, int64_t row,
                   int64_t column, int64_t rows, int64_t columns) {
    if (row != 1 || rows < 4 || columns < LANES) {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++) to[i * to_row + j] = from[i * row + j * column];
        return;
    }
    for (int64_t top = 0; top < rows; top += 16)
        for (int64_t left = 0; left < columns; left += LANES)
            for (int64_t four = top; four < MIN(top + 16, rows); four += 4) {
                int64_t i = MIN(four, rows - 4), j = MIN(left, columns - LANES); /* ends overlap */
                Vector turned[4];
                load_columns(turned, from + j * column + i, column);
                EACH(r, 4) __builtin_prefetch(to + (i + r + 16) * to_row + j, 1, 2);
                EACH(r, 4) STORE(to + (i + r) * to_row + j, LANES, turned[r]);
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
    memset(pattern->masks, 0, padded * words * 8);
    memset(pattern->used, 0, words * 8);
    for (int64_t i = 0; i < p->m; i++) {
        uint64_t any = 0, *masks = pattern->masks + front * words;
        for (int64_t w = 0; w < words; w++) {
            uint64_t mask = nonzeros(p->a.data + i * p->a.row + w * BITS, p->k - w * BITS);
            masks[w] = mask, pattern->used[w] |= mask, any |= mask;
        }
        pattern->rows[any ? front++ : --back] = i;
    }
    /* The last group is filled up with copies of a row, which compute and store the same. */
    for (int64_t i = p->m; i < padded; i++) pattern->rows[i] = pattern->rows[i - 1];
}

/* The two functions below are inlined once per shape: the `height` of a group, and the `vectors`
 * across a panel. So their loops unroll, and the sums live in registers. */
#define PART(v) ((v) == vectors - 1 ? tail : LANES) /* the lanes that are inside C */
#define EACH_SUM EACH(r, height) EACH(v, vectors)
#define EACH_LINE EACH_SUM if (v * LANES % 16 == 0)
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
    const int is_outer = height == 1 && pattern.of_rows.values;
    const int finishes = relu || gated || (last && is_outer);
    Vector *common = panel + BITS * vectors;
    pack(vectors, tail, panel, &p, &pattern, top, depth);
    if (is_outer) {
        if (!top) EACH(v, vectors) common[v] = (Vector){0};
        for (uint64_t mask = pattern.of_columns.sharing[top / BITS]; mask; mask &= mask - 1) {
            int64_t j = __builtin_ctzll(mask);
            EACH(v, vectors) ADD_SCALED(common[v], p.a.data[top + j], panel[j * vectors + v]);
        }
    }
    for (int64_t i = 0; i < p.m; i += height) {
        const uint64_t *masks = pattern.masks + i * pattern.words + top / BITS;
        if (height == 1 && top && !*masks && !finishes) continue;
        int64_t rows[ROWS];
        const float *a[ROWS];
        EACH(r, height) rows[r] = pattern.rows[i + r], a[r] = p.a.data + rows[r] * p.a.row + top;
        if (i + height < p.m) { /* what the next group will be the first to touch */
            const int64_t *rows = pattern.rows + i + height;
            if (!top) EACH_LINE __builtin_prefetch(IN(p.c), 1, 2);
            if (gated) EACH_LINE __builtin_prefetch(IN(p.gate), 0, 2);
        }

        Vector sum[ROWS][VECTORS + WIDE];
        if (top) EACH_SUM sum[r][v] = LOAD(IN(p.c), PART(v));
        else if (p.bias.data) EACH_SUM sum[r][v] = LOAD(IN(p.bias), PART(v));
        else EACH_SUM sum[r][v] = (Vector){0};
        for (int64_t w = 0; w < words; w++)
            for (uint64_t mask = united(height, masks, pattern.words, w); mask; mask &= mask - 1) {
                int64_t j = w * BITS + __builtin_ctzll(mask);
                const Vector *b = panel + j * vectors;
                __asm__("" : "+r"(b)); /* Intel splits an instruction whose address has an index */
                EACH_SUM ADD_SCALED(sum[r][v], a[r][j], b[v]);
            }
        if (last && is_outer) {
            if (HAS(pattern.of_rows.sharing, i)) EACH_SUM sum[r][v] -= common[v];
            EACH_SUM sum[r][v] *= pattern.of_rows.values[i];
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
        static __thread Scratch scratch;
        float *rows = reserved(&scratch, p.m * vectors * sizeof(Vector));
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
    if (c.column != 1) gather(c.data, c.column, p.c.data, 1, p.c.row, p.n, p.m);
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

/* A product of a single column, as a critic's output is. A vector holds the sums of many rows. */
static void one_column(Product p) {
    for (int64_t top = 0; top < p.m; top += LANES) {
        const int64_t i = MIN(top, p.m - LANES); /* the last rows overlap */
        Vector sum = {0}, a[4];
        if (p.bias.data) EACH(r, LANES) sum[r] = p.bias.data[(i + r) * p.bias.row];
        for (int64_t k = 0; k < p.k; k += 4) {
            load_columns(a, p.a.data + i * p.a.row + k, p.a.row);
            EACH(r, 4) ADD_SCALED(sum, p.b.data[(k + r) * p.b.row], a[r]);
        }
        EACH(r, LANES) p.c.data[(i + r) * p.c.row] = sum[r];
    }
}

static int strips(Product p, const Pattern *pattern) {
    int64_t vectors = COUNT(p.n, LANES), count = COUNT(vectors, pattern->alone ? WIDE : VECTORS);
    unsigned denormal_mode = _mm_getcsr();
    int failed = 0;
#pragma omp parallel for if (count > 1 && p.m * p.k > 8192) reduction(| : failed)
    for (int64_t t = 0; t < count; t++) {
        int64_t left = t * vectors / count * LANES;
        int64_t right = MIN((t + 1) * vectors / count * LANES, p.n);
        _mm_setcsr(denormal_mode);
        failed |= strip(part(p, 0, left, right - left), pattern);
    }
    return failed;
}

/* A product whose A is the result of `outer`, or that transposed. It reads the factors instead. */
static int product_of_outer(Product p, const Product *outer) {
    const int64_t m = outer->m, n = outer->n, words = COUNT(p.k, BITS), turned = p.a.column != 1;
    static __thread Scratch scratch;
    const size_t bytes = (p.m + (p.m + 1) * words + COUNT(m, BITS) + COUNT(n, BITS)) * 8;
    uint64_t *memory = reserved(&scratch, bytes + (m + n) * sizeof(float));
    if (!memory) return 1;
    memset(memory, 0, bytes);
    uint64_t *masks = memory + p.m, *used = masks + p.m * words;
    Factor samples = {(float *)((char *)memory + bytes), used + words};
    Factor units = {samples.values + m, samples.sharing + COUNT(m, BITS)};

    int32_t on[n];
    memset(on, 0, sizeof on);
    for (int64_t i = 0; i < MIN(m, POLLED); i++)
        for (int64_t j = 0; j < n; j++) on[j] += outer->gate.data[i * outer->gate.row + j] != 0;
    for (int64_t j = 0; j < n; j++) {
        units.values[j] = outer->b.data[j * outer->b.column];
        if (2 * on[j] > MIN(m, POLLED)) SET(units.sharing, j), units.values[j] *= -1;
    }
    for (int64_t i = 0; i < m; i++) {
        if ((samples.values[i] = outer->a.data[i * outer->a.row]) == 0) continue;
        SET(samples.sharing, i);
        for (int64_t w = 0; w * BITS < n; w++) {
            const float *gate = outer->gate.data + i * outer->gate.row + w * BITS;
            uint64_t mask = nonzeros(gate, n - w * BITS) ^ units.sharing[w];
            if (!turned) masks[i * words + w] = mask;
            for (; turned && mask; mask &= mask - 1)
                SET(masks + (w * BITS + __builtin_ctzll(mask)) * words, i);
        }
    }
    Pattern pattern = {words, (int64_t *)memory, masks, used, 1};
    pattern.of_rows = turned ? units : samples, pattern.of_columns = turned ? samples : units;
    memcpy(used, pattern.of_columns.sharing, words * 8);
    for (int64_t i = 0; i < p.m; i++) {
        pattern.rows[i] = i;
        for (int64_t w = 0; w < words; w++) used[w] |= masks[i * words + w];
    }
    p.a = (Matrix){pattern.of_columns.values, 0, 0, 1};
    return strips(p, &pattern);
}

/* The product of one pair of matrices. Returns 0, or 1 when out of memory. */
static int product(Product p, const Product *outer) {
    if (p.m == 1 && p.a.column == 1 && p.b.column == 1 && p.c.column == 1 && !p.gate.data)
        return one_row(p), 0;
    if (p.n == 1 && p.m >= LANES && p.k % 4 == 0 && p.a.column == 1 && !p.gate.data && !p.relu)
        return one_column(p), 0;
    const int alone = p.n > WIDE / 2 * LANES;
    if (outer && alone) return product_of_outer(p, outer);
    int64_t m = p.m, k = p.k, padded = COUNT(m, ROWS) * ROWS, words = COUNT(k, BITS);
    int64_t copied = p.a.column == 1 ? 0 : m * k;
    static __thread Scratch scratch;
    uint64_t *memory = reserved(&scratch, (padded + (padded + 1) * words) * 8 + copied * 4);
    if (!memory) return 1;
    uint64_t *masks = memory + padded, *used = masks + padded * words;
    if (copied) {
        gather((float *)(used + words), k, p.a.data, p.a.row, p.a.column, m, k);
        p.a = (Matrix){(float *)(used + words), 0, k, 1};
    }
    Pattern pattern = {words, (int64_t *)memory, masks, used, alone};
    survey(&p, &pattern);
    return strips(p, &pattern);
}

/* List the columns that the gate opens in any row. It gives up, with -1, once they are over half. */
static int64_t open_columns(const Product *p, int32_t *columns) {
    int64_t count = 0;
    for (int64_t left = 0; left < p->n; left += BITS) {
        uint64_t open = 0;
        for (int64_t i = 0; i < p->m; i++) {
            open |= nonzeros(p->gate.data + i * p->gate.row + left, p->n - left);
            if (__builtin_popcountll(open) > BITS * 3 / 4) return -1;
        }
        for (; open; open &= open - 1) columns[count++] = left + __builtin_ctzll(open);
    }
    return 2 * count > p->n ? -1 : count;
}

static Matrix picked(float *to, Matrix from, int64_t rows, const int32_t *columns, int64_t count) {
    if (!from.data) return from;
    for (int64_t i = 0; i < (from.row ? rows : 1); i++)
        for (int64_t j = 0; j < count; j++)
            to[i * count + j] = from.data[i * from.row + columns[j] * from.column];
    return (Matrix){to, 0, from.row ? count : 0, 1};
}

/* Most units of an actor's last hidden layer are off for a whole batch, and are not computed. */
static int gated_product(Product p, const Product *outer) {
    int32_t columns[p.n];
    const int64_t count = p.k > BITS ? open_columns(&p, columns) : -1;
    if (count < 1) return product(p, outer);
    static __thread Scratch scratch;
    float *b = reserved(&scratch, (p.k + 2 * p.m) * count * sizeof(float));
    if (!b) return 1;
    float *bias = b + p.k * count, *c = bias + p.m * count;
    Product narrow = p;
    narrow.n = count, narrow.c = (Matrix){c, 0, count, 1}, narrow.gate.data = NULL;
    narrow.b = picked(b, p.b, p.k, columns, count);
    narrow.bias = picked(bias, p.bias, p.m, columns, count);
    const int failed = product(narrow, outer);
    for (int64_t i = 0; i < p.m; i++) {
        float *row = memset(p.c.data + i * p.c.row, 0, p.n * sizeof(float));
        const float *gate = p.gate.data + i * p.gate.row;
        for (int64_t j = 0; j < count; j++) row[columns[j]] = c[i * count + j];
        for (int64_t j = 0; j < p.n; j++) row[j] = gate[j] <= 0 ? 0 : row[j];
    }
    return failed;
}

/* Whether p multiplies by the whole of a gated outer product, or by that transposed. */
static int takes(const Product *p, const Product *outer) {
    const int straight = p->a.column == 1 && p->m == outer->m && p->k == outer->n;
    const int turned = p->a.column != 1 && p->m == outer->n && p->k == outer->m;
    return outer->k == 1 && outer->gate.data && !outer->bias.data && !p->bias.data &&
           p->a.data == outer->c.data && (straight || turned);
}

/* Each matrix of the stack, through `count` products in turn. C, bias and gate have contiguous
 * rows; or C has contiguous columns, and no ReLU or gate. None writes over what the first reads
 * or writes. Returns 0, or 1 when out of memory. */
int products(const Product *all, int count) {
    for (int64_t s = 0; s < all->stack; s++) {
        const Product first = part(*all, s, 0, all->n);
        for (const Product *p = all; p < all + count; p++) {
            const Product *outer = takes(p, all) ? &first : NULL;
            if ((p->gate.data ? gated_product : product)(part(*p, s, 0, p->n), outer)) return 1;
        }
    }
    return 0;
}
