#pragma once

int plugin_init(void);
/* Not tail calls, so the plugin is the caller. */
void *plugin_dlsym(void *handle, const char *name);
void *plugin_dlopen(const char *name);
