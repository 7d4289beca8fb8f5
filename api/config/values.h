/* What a config's values mean. Each server has its own way to write sizes and durations. */
#pragma once

#include "api/config/keys.h"
#include "base/toml/toml.h"

/* As a server's API takes it: a string has no quotes, and a list is joined by commas. */
const char *value_text(const ConfigKey *row, const Toml *value);

/* Of a number, a size in bytes, or a duration in milliseconds. NAN for any other type, and for a text that is none. */
double value_number(ComponentId id, const ConfigKey *row, const char *text);

/* Whether two such texts mean the same. */
bool same_value(ComponentId id, const ConfigKey *row, const char *a, const char *b);

const char *size_text(double bytes); /* 1.5GiB */
