/* With no lists, each token allows only a few others after it, so a whole stride is checked by shifting bits. */
#include "base/json/plain_map.h"

#include "base/json/bytes.h"

/* A stride begins with the last byte of the one before, so that each other byte has its predecessor beside it. */
enum { STEP = STRIDE - 1 };
#define AFTER(tokens) ((tokens) << 1)

/* One bit for each byte of a stride. Only `odd` is set within strings, once they are in context. */
typedef struct Tokens {
    uint64_t quotes, opens, closes, colons, commas;
    uint64_t string_starts, key_ends, text_ends; /* a text is a string that is a value */
    uint64_t in_string, in_text;                 /* from the opening quote to before the closing one */
    uint64_t odd;                                /* backslashes, control characters and what is not ASCII */
} Tokens;

/* Gives the bits that need no context, and `in_string` as if the stride began outside a string. */
typedef Tokens Sorter(const char *stride);

/* For the block at byte `i` of a stride. `bits` is block_bits(), or its like for a wider block. */
#define SORT_BYTES(tokens, block, bits, i)                                \
    do {                                                                  \
        (tokens).quotes |= bits((block) == '"') << (i);                   \
        (tokens).opens |= bits((block) == '{') << (i);                    \
        (tokens).closes |= bits((block) == '}') << (i);                   \
        (tokens).colons |= bits((block) == ':') << (i);                   \
        (tokens).commas |= bits((block) == ',') << (i);                   \
        (tokens).odd |= bits(((block) == '\\') | (' ' > (block))) << (i); \
    } while (0)

static inline Tokens sort_by_blocks(const char *stride)
{
    Tokens now = {0};

#pragma GCC unroll 4
    for (unsigned i = 0; i < STRIDE; i += sizeof(Block))
        SORT_BYTES(now, block_at(stride + i), block_bits, i);
    now.in_string = between_quotes(now.quotes);
    return now;
}

ALWAYS_INLINE Tokens in_context(Tokens now, const Tokens *before)
{
    now.in_string ^= -(before->in_string >> (STEP - 1) & 1);
    now.opens &= ~now.in_string;
    now.closes &= ~now.in_string;
    now.colons &= ~now.in_string;
    now.commas &= ~now.in_string;
    now.string_starts = now.quotes & now.in_string;

    /* Adding 1 at the start of a run of ones clears it, and sets the bit after it. */
    bool text_goes_on = before->in_text >> (STEP - 1) != 0;
    uint64_t sum = now.in_string + (now.string_starts & AFTER(now.colons)) + text_goes_on;
    now.in_text = now.in_string & ~sum;
    now.text_ends = sum & ~now.in_string;
    now.key_ends = now.quotes & ~now.in_string & ~now.text_ends;
    return now;
}

ALWAYS_INLINE uint64_t misplaced(Tokens now)
{
    return now.odd | (AFTER(now.opens) & ~(now.string_starts | now.closes)) | (AFTER(now.commas) & ~now.string_starts) |
           (AFTER(now.key_ends) & ~now.colons) | (AFTER(now.text_ends | now.closes) & ~(now.commas | now.closes));
}

ALWAYS_INLINE uint64_t scalar_starts(Tokens now)
{
    return AFTER(now.colons) & ~(now.string_starts | now.opens);
}

/* The bytes up to the brace that brings `depth` to 0, or all. */
ALWAYS_INLINE uint64_t within_map(Tokens now, int *depth)
{
    const uint64_t counted = 1;
    uint64_t empty = now.opens & now.closes >> 1 & ~counted;

    for (uint64_t left = (now.opens | now.closes) & ~(counted | empty | empty << 1); left; left &= left - 1) {
        *depth += 2 * ((now.opens & left & -left) != 0) - 1;
        if (*depth == 0)
            return left ^ (left - 1);
    }
    return UINT64_MAX;
}

ALWAYS_INLINE const char *map_end(Sorter *sort, const char *at, const char *end, ScalarCheck *check_scalar,
                                  void *context)
{
    Tokens before = {0};
    int depth = 1;

    /* A stride opens at most one map for every four bytes. */
    for (; end - at >= STRIDE && depth + STRIDE / 4 <= PLAIN_MAP_DEPTH_LIMIT; at += STEP) {
        Tokens now = in_context(sort(at), &before);
        uint64_t within = within_map(now, &depth);

        if (misplaced(now) & within)
            return NULL;
        for (uint64_t left = scalar_starts(now) & within; left; left &= left - 1) {
            const char *after = check_scalar(context, at + __builtin_ctzll(left));

            if (!after || after == end || (*after != ',' && *after != '}'))
                return NULL;
        }
        if (depth == 0)
            return at + STRIDE - __builtin_clzll(within);
        before = now;
    }
    return NULL;
}

const char *plain_map_end_portably(const char *at, const char *end, ScalarCheck *check_scalar, void *context)
{
    return map_end(sort_by_blocks, at, end, check_scalar, context);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define WIDE __attribute__((target("avx2,bmi,pclmul")))
#define WIDE_BITS(matches) (uint64_t)(unsigned) _mm256_movemask_epi8((__m256i)(matches))

static inline WIDE Tokens sort_by_wide_blocks(const char *stride)
{
    signed char __attribute__((vector_size(32))) block;
    Tokens now = {0};

#pragma GCC unroll 2
    for (unsigned i = 0; i < STRIDE; i += sizeof block) {
        memcpy(&block, stride + i, sizeof block);
        SORT_BYTES(now, block, WIDE_BITS, i);
    }
    /* between_quotes() is a multiplication by all ones, without carries. */
    now.in_string = (uint64_t)_mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)now.quotes), _mm_set1_epi8(-1), 0)[0];
    return now;
}

static WIDE const char *wide_map_end(const char *at, const char *end, ScalarCheck *check_scalar, void *context)
{
    return map_end(sort_by_wide_blocks, at, end, check_scalar, context);
}
#endif

const char *plain_map_end(const char *at, const char *end, ScalarCheck *check_scalar, void *context)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("pclmul"))
        return wide_map_end(at, end, check_scalar, context);
#endif
    return plain_map_end_portably(at, end, check_scalar, context);
}
