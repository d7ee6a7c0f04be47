/* A spindle's models, and which tool numbers each is for. */
#pragma once

#include <flank.h>
#include <stdbool.h>

enum { MAX_RANGES = FLANK_MAX_TOOLS };

typedef struct {
  char name[FLANK_MAX_NAME_BYTES + 1]; /* as the monitor knows it: "" is the default */
  flank_model* model;                  /* NULL for FLANK_NO_MODEL */
  bool is_trained;
  uint32_t context_count;
  uint8_t context[FLANK_MAX_CONTEXT]; /* places in the magazine's context_names */
} ToolType;

typedef struct {
  uint32_t first, last;
  const ToolType* type;
} Range;

typedef struct {
  ToolType types[FLANK_MAX_MODELS], none; /* the first is the default */
  Range ranges[MAX_RANGES];               /* in order */
  uint32_t type_count, range_count, context_count;
  const char* context_names[FLANK_MAX_CONTEXT]; /* of all its models, each once */
  bool is_listed;                               /* else every number has the default */
} Magazine;

/* The component's arguments for one spindle. Those not given are NULL or 0. */
typedef struct {
  const char *model, *magazine;
  const char *channels, *trigger; /* these and the next two make a blank model */
  int repeat;
  double rate_hz;
} MagazineArguments;

/* Fills a magazine that is all zero, or tells the operator why not. Close it either way. */
bool magazine_open(Magazine* magazine, const MagazineArguments* arguments);
void magazine_close(Magazine* magazine);

/* For the real-time thread. */
const ToolType* magazine_type_of(const Magazine* magazine, uint32_t tool_number);
