/* Faults of a spec from which no Pod can be made. The rules report them, and the planner blocks on them. */
#pragma once

#include "api/cluster.h"

/* A Pod's revision label is the StatefulSet's name and 11 more characters, and a label has room for 63. */
enum { SET_NAME_LIMIT = 52 };

/* Each sort is one rule's. */
typedef enum ProblemSort {
    NO_STORAGE,
    MISSING_FIELD,
    INVALID_VALUE,
    UNKNOWN_CHOICE,
    UNMOUNTED_LOG,
    SQL_FILE_TAKEN,
    PROBLEM_SORTS
} ProblemSort;

typedef struct SpecProblem {
    const char *field;   /* spec.tikv.dataSubDir */
    const char *problem; /* a clause that follows it */
    const char *fix;     /* NULL where its rule's will do */
} SpecProblem;
typedef LIST(SpecProblem) SpecProblems;

SpecProblems spec_problems(const TidbCluster *cluster, ComponentId id, ProblemSort sort);

/* The first of any sort, or a name that is too long, as a sentence. NULL if there is none. */
const char *spec_problem(const TidbCluster *cluster, ComponentId id);
