/* Finding the next byte that matters, sixteen at a time. Most of the time spent on JSON goes here. */
#pragma once

#include <string.h>

#include "base/macros.h"

typedef signed char Block __attribute__((vector_size(16)));

static inline Block block_at(const char *at)
{
    Block block;

    memcpy(&block, at, sizeof block);
    return block;
}

/* Bit i is set where byte i of a comparison's result is. */
static inline unsigned block_bits(Block matches)
{
#ifdef __SSE2__
    typedef char Bytes __attribute__((vector_size(16)));

    return (unsigned)__builtin_ia32_pmovmskb128((Bytes)matches);
#else
    unsigned bits = 0;

    for (unsigned i = 0; i < sizeof matches; i++)
        bits |= ((unsigned)matches[i] & 1U) << i;
    return bits;
#endif
}

/* The first quote, backslash, control character or byte above ASCII, or `end`. */
static inline const char *plain_text_end(const char *at, const char *end)
{
    for (; (size_t)(end - at) >= sizeof(Block); at += sizeof(Block)) {
        Block block = block_at(at);
        unsigned stops = block_bits((block == '"') | (block == '\\') | (block < ' '));

        if (stops)
            return at + __builtin_ctz(stops);
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}
