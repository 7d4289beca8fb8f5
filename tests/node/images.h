/* The images that the node can run. A container of any other image is only reported as running. */
#pragma once

#include "tidb/component.h"

typedef struct Image {
    const char *name;    /* the last part of its repository */
    const char *program; /* in the build folder; NULL if it has only a shell */
    const char *path;    /* of that program in the image, and its entry point */
    int user;

    /* The product has a network of its own and no shell. Its crash fails the test, and its delays are real. */
    bool is_product;

    bool is_tool; /* `br`, which runs to its end and serves nothing */

    /* Otherwise it is a database server, which the model plays. */
    ComponentId component;
    int other_ports[2]; /* open while it serves, beside the component's status port */
} Image;

/* For the one helper container that a server cannot start without: TiFlash's `init`, which writes its config. */
extern const Image shell_image;

static inline bool image_is_server(const Image *image)
{
    return image->program && !image->is_product && !image->is_tool;
}

const Image *image_find(const char *reference); /* NULL for any other image */
