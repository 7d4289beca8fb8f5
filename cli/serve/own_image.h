/* The image that this process runs, which some of its Jobs run too. */
#pragma once

#include "kube/api.h"

/* Its own Pod knows best: kustomize and kubectl set image change the image, and leave the arguments as they were. */
const char *own_image(Outside *outside, const char *namespace, const char *pod, const char *otherwise);
