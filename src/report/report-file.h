/* This process's JSON file. The caller serializes these calls. */
#pragma once

#include "report/ledger.h"

/* A report's name is this, the id of the `gpucheck run` if there is one, and then what makes it unique. */
#define GC_REPORT_NAME_PREFIX "gpucheck-"

/* An empty file, which a full disk may still have room for, says that the report of this name lacks something. */
#define GC_UNWRITTEN_SUFFIX ".unwritten"

/* Makes that file, until a save records the trouble. It alone needs no lock, and it allocates nothing. */
void gc_report_file_mark_unwritten(void);
/* Links the file for a `gpucheck run`. */
void gc_report_file_announce(void);

/* What has happened since the last save. */
enum gc_change {
	GC_CHANGE_ANY,	 /* the whole file is written */
	GC_CHANGE_SITE,	 /* `finding` is in a new place */
	GC_CHANGE_ROUTE, /* `finding` came to a known place in a new way */
	GC_CHANGE_COUNT, /* which may be left for a later save */
};

/* The file is valid at every moment, and all saves together cost a multiple of its size. Needs a large stack. */
void gc_report_file_save(const struct gc_ledger *ledger, enum gc_change change, json_object *finding, bool at_exit);
/* Makes the next save start a new file. */
void gc_report_file_restart(void);
