/*
 * Memory for requests' bodies. All threads share one heap, so a block from it was probably last written on another
 * processor, and filling it is slow. Each thread therefore keeps a few of the smallest size.
 */
#pragma once

#include "base/arena.h"

#define SMALLEST_BODY (64 * KIB)

char *body_resize(char *body, size_t capacity); /* `body` may be NULL */
void body_free(char *body, size_t capacity);
