/* Text for people. Colour is used only on a terminal, and never under NO_COLOR. */
#pragma once

#include "base/text.h"

typedef enum Colour { PLAIN, BOLD = 1, RED = 31, GREEN = 32, YELLOW = 33 } Colour;

bool on_terminal(void); /* standard output is one that takes escape codes */

/* The text made printable, on one line, and in that colour. */
const char *painted(Colour colour, const char *text);

typedef LIST(Texts) Table;

/* Adds a row. A cell that is NULL or empty shows as a dash. */
#define TABLE_ROW(table, ...) \
    table_add(table, (const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__})))
void table_add(Table *table, const char *const *cells, size_t count);

/* In columns, with the first row as the heading. */
const char *table_text(Table table);
