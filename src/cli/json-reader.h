#pragma once

#include "report/json.h"

/*
 * Reads a file of any size that holds one JSON value, sharing its frames as it goes (see frame-table.h). If it cannot,
 * it sets `*flaw` to the cause and its position, on the heap.
 */
json_object *gc_read_json(const char *path, char **flaw);
