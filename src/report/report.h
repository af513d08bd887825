/* This process's findings, and when they are saved. */
#pragma once

#include "report/json.h"
#include "report/rule.h"

enum { GC_REPORT_SCHEMA = 1 };

/* The process has reached a GPU API. Cheap to repeat. */
void gc_report_open(void);

/* Whether it has a file, so far. */
bool gc_report_is_wanted(void);

/* If a finding was added under this `occurrence` key, counts it again and returns true. */
bool gc_report_count_repeat(uint64_t occurrence);
/* Takes over `finding`, saves it and prints it, unless one with the same `site` key is there to be counted again. */
void gc_report_add(json_object *finding, enum gc_severity severity, uint64_t site, uint64_t occurrence);
/* Leaves a finding and its repeats out, adding them to `count` unless that is NULL. */
void gc_report_ignore(uint64_t occurrence, json_object *count);

/* At exit: saves the final counts. */
void gc_report_close(void);
/* Whether any finding has. */
bool gc_report_has_failed(void);
/* In a forked child, which gets a report of its own if it uses a GPU API. */
void gc_report_restart(void);
