/* Where the large containers of one text end. Checking finds that out anyway, and a reader can then leap over them. */
#pragma once

#include "base/json/json.h"

enum { LANDMARK_LIMIT = 24 };

typedef struct Landmarks {
    Json containers[LANDMARK_LIMIT];
    size_t count;
} Landmarks;

/*
 * json_check(), which also fills `landmarks`. They hold for as long as the text does.
 * `known` is absent, or a container from another text that this one probably has too, near its top.
 */
bool json_check_and_mark(const char *text, size_t size, Json known, Json *out, Landmarks *landmarks, Error *err);

const Landmarks *landmarks_switch(const Landmarks *landmarks); /* returns those from before */

static inline void landmarks_return(const Landmarks **outer)
{
    landmarks_switch(*outer);
}

/* To the end of the block, this thread's views use them. That changes no result. */
#define USE_LANDMARKS(landmarks) \
    scoped(landmarks_return) __attribute__((unused)) const Landmarks *UNIQUE(outer) = landmarks_switch(landmarks)
