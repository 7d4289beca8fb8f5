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
    int64_t least, most;                    /* of a number or duration */
    const char *choices;                    /* "text|json" */
    const char *placeholder;                /* for a text in the help: FILE */
    const char *(*check)(const char *text); /* returns NULL, or what is wrong with a text or with one of a list */
} Flag;

/* Whether --help or -h is among them. */
bool flags_want_help(Texts arguments);

/* Takes `--flag=value` and `--flag value`, with one dash or two. `options` starts with the defaults. */
bool flags_parse(const Flag *flags, Texts arguments, void *options, Error *err);

const char *flags_help(const Flag *flags, const void *defaults);
