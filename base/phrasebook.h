/*
 * Keeps many similar texts small. A packed text is its own bytes where it is new, and references into a shared book
 * where it is not. The book only grows, up to 64 KiB, so whatever was packed with it can always be unpacked.
 */
#pragma once

#include "base/text.h"

/* Zero is an empty book. One thread may use it at a time. */
typedef struct Phrasebook {
    char *text;
    size_t size;
    uint16_t *places; /* by the hash of the bytes that start there */
} Phrasebook;

void phrasebook_free(Phrasebook *book);

/* The result is in the current arena. A text that is mostly new is added to the book, while there is room. */
Buf phrasebook_pack(Phrasebook *book, const char *text, size_t size);

/* `size` is that of the text that was packed. The result is in the current arena. */
char *phrasebook_unpack(const Phrasebook *book, const char *packed, size_t size);
