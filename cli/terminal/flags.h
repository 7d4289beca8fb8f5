/* A command's flags, as one table that both reads them and prints the help. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

typedef enum FlagType {
    FLAG_HEADING,  /* no flag: `help` titles the rows that follow */
    FLAG_BOOL,     /* bool. Alone it is true; a value needs the `=` */
    FLAG_INT,      /* int */
    FLAG_DURATION, /* Millis */
    FLAG_CHOICE,   /* an enum, in the order of `choices` */
    FLAG_TEXT,     /* const char *; "" gives NULL */
    FLAG_TEXTS,    /* Texts, from a list with commas; repeating the flag adds to it */
} FlagType;

/* A table ends with a row that has no `help`. */
typedef struct Flag {
    const char *name;
    FlagType type;
    size_t offset; /* in the command's struct of options */
    const char *help;
    char letter;                            /* its short form, as in -n */
    int64_t least, most;                    /* of a number or duration */
    const char *choices;                    /* "text|json" */
    const char *placeholder;                /* for a text in the help: FILE */
    const char *(*check)(const char *text); /* returns NULL, or what is wrong with a text or with one of a list */
} Flag;

/* Whether --help or -h is among them. */
bool flags_want_help(Texts arguments);

/* Takes `--flag=value` and `--flag value`, with one dash or two. `options` starts with the defaults. */
bool flags_parse(const Flag *flags, Texts arguments, void *options, Error *err);

/* The same, for a command with operands. They may stand anywhere, and all that follows `--` is one. */
bool flags_parse_operands(const Flag *flags, Texts arguments, void *options, Texts *operands, Error *err);

const char *flags_help(const Flag *flags, const void *defaults);

/* For Flag.check: an extended regular expression, a namespace's name, and any other object's. */
bool flag_matches(const char *pattern, const char *text);
const char *check_label(const char *text);
const char *check_name(const char *text);
const char *check_selector(const char *text);
