/* The packed form repeats: a count and that many bytes, then a count and, unless it is 0, a place in the book. */
#include "base/phrasebook.h"

#include <stdlib.h>

enum { BOOK_LIMIT = UINT16_MAX, HASH_BITS = 13, SHORTEST_PHRASE = 8, INDEX_STEP = 4 };

/* A text joins the book when packing leaves more than one part in this many. */
enum { NOVELTY = 3 };

void phrasebook_free(Phrasebook *book)
{
    free(book->text);
    free(book->places);
    *book = (Phrasebook){0};
}

static uint64_t word_at(const char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return word;
}

static uint16_t *place_of(const Phrasebook *book, const char *phrase)
{
    return &book->places[word_at(phrase) * 0x9E3779B97F4A7C15 >> (64 - HASH_BITS)];
}

static void learn(Phrasebook *book, const char *text, size_t size)
{
    if (!book->places)
        book->places = heap_alloc(sizeof *book->places << HASH_BITS);
    book->text = heap_resize(book->text, book->size + size);
    memcpy(book->text + book->size, text, size);
    for (size_t at = 0; at + SHORTEST_PHRASE <= size; at += INDEX_STEP)
        *place_of(book, text + at) = (uint16_t)(book->size + at);
    book->size += size;
}

/* Seven bits a byte, lowest first. */
static char *put_count(char *out, size_t count)
{
    for (; count >= 0x80; count >>= 7)
        *out++ = (char)(count | 0x80);
    *out++ = (char)count;
    return out;
}

static size_t take_count(const char **at)
{
    size_t count = 0;

    for (unsigned shift = 0;; shift += 7) {
        unsigned char byte = (unsigned char)*(*at)++;

        count |= (size_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return count;
    }
}

static char *put_piece(char *out, const char *bytes, size_t count, size_t phrase_size, size_t place)
{
    out = put_count(mempcpy(put_count(out, count), bytes, count), phrase_size);
    return phrase_size ? put_count(out, place) : out;
}

static size_t common_start(const char *a, const char *b, size_t most)
{
    size_t size = 0;

    while (size + sizeof(uint64_t) <= most && word_at(a + size) == word_at(b + size))
        size += sizeof(uint64_t);
    while (size < most && a[size] == b[size])
        size++;
    return size;
}

static char *put_pieces(const Phrasebook *book, const char *text, size_t size, char *out)
{
    size_t done = 0;

    for (size_t at = 0; book->size && at + SHORTEST_PHRASE <= size;) {
        size_t place = *place_of(book, text + at);

        if (word_at(text + at) != word_at(book->text + place)) {
            at++;
            continue;
        }
        size_t end = at + common_start(text + at, book->text + place, LEAST(size - at, book->size - place));
        for (; at > done && place > 0 && text[at - 1] == book->text[place - 1]; place--)
            at--;
        out = put_piece(out, text + done, at - done, end - at, place);
        at = done = end;
    }
    return put_piece(out, text + done, size - done, 0, 0);
}

Buf phrasebook_pack(Phrasebook *book, const char *text, size_t size)
{
    /* A phrase saves more than its piece's counts take, so only the last piece's can add to the size. */
    size_t capacity = size + size / 64 + 32;
    char *packed = arena_alloc_unzeroed(capacity), *end = put_pieces(book, text, size, packed);

    if ((size_t)(end - packed) > size / NOVELTY && size >= SHORTEST_PHRASE && book->size + size <= BOOK_LIMIT) {
        end = put_piece(packed, text, 0, size, book->size);
        learn(book, text, size);
    }
    return (Buf){packed, (size_t)(end - packed), capacity};
}

char *phrasebook_unpack(const Phrasebook *book, const char *packed, size_t size)
{
    char *text = arena_alloc_unzeroed(size + 1), *out = text;

    while (out < text + size) {
        size_t count = take_count(&packed);

        out = mempcpy(out, packed, count);
        packed += count;
        if ((count = take_count(&packed)))
            out = mempcpy(out, book->text + take_count(&packed), count);
    }
    *out = '\0';
    return text;
}
