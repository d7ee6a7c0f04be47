#include "magazine.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "report.h"

#define BLANKS " \t\r"

static bool load_model(const char* path, flank_model** loaded) {
  size_t size;
  void* bytes = read_whole(path, &size);
  if (!bytes) return complain("%s: %s", path, strerror(errno));
  char why[200] = "";
  const flank_result result = flank_model_load_with(bytes, size, NULL, loaded, why, sizeof why);
  free(bytes);
  return result == FLANK_OK || complain("%s: cannot be used as a flank model: %s", path,
                                        *why ? why : flank_result_text(result));
}

/* Cuts NAME:THRESHOLD in two. */
static bool read_trigger(char* text, flank_blank* blank) {
  char *colon = strrchr(text, ':'), *end = NULL;
  if (colon) blank->threshold = strtof(colon + 1, &end);
  if (!colon || *end || !isnormal(blank->threshold)) {
    return complain("trigger=%s is not a channel and a threshold other than 0, as in thrust:50",
                    text);
  }
  *colon = '\0';
  blank->trigger = text;
  for (size_t c = 0; c < blank->channel_count; ++c) {
    if (strcmp(blank->channels[c], text) == 0) return true;
  }
  return complain("trigger=: %s is not one of channels=", text);
}

static bool make_blank(const MagazineArguments* given, flank_model** made) {
  const char* names[FLANK_MAX_CHANNELS + 1];
  flank_blank blank = {.size = sizeof blank,
                       .channels = names,
                       .sample_rate_hz = given->rate_hz,
                       .repeat_samples = (uint32_t)given->repeat};
  char* rest = strdupa(given->channels);
  while (rest && blank.channel_count <= FLANK_MAX_CHANNELS) {
    names[blank.channel_count++] = strsep(&rest, ":");
  }
  char* trigger = given->trigger ? strdupa(given->trigger) : NULL;
  if (trigger && !read_trigger(trigger, &blank)) return false;
  return flank_model_blank(&blank, made) == FLANK_OK ||
         complain("channels=%s: give up to %d different names of 1 to %d bytes, parted by colons",
                  given->channels, FLANK_MAX_CHANNELS, FLANK_MAX_NAME_BYTES);
}

/* Models share the pin of a context value that they name alike. */
static bool list_context(Magazine* magazine, ToolType* type) {
  for (const char* name; (name = flank_context_name(type->model, type->context_count));) {
    uint8_t place = 0;
    while (place < magazine->context_count && strcmp(magazine->context_names[place], name)) ++place;
    if (place == FLANK_MAX_CONTEXT) {
      return complain("%s: the models have over %d context values in all", type->name, place);
    }
    if (place == magazine->context_count) magazine->context_names[magazine->context_count++] = name;
    type->context[type->context_count++] = place;
  }
  return true;
}

/* Loads the model if it is new. NULL on failure. */
static const ToolType* type_named(Magazine* magazine, const char* name, const char* default_path) {
  if (strcasecmp(name, FLANK_NO_MODEL) == 0) return &magazine->none;
  if (default_path && is_same_file(name, default_path)) return magazine->types;
  ToolType* type = magazine->types + 1;
  for (; type < magazine->types + magazine->type_count; ++type) {
    if (is_same_file(name, type->name)) return type;
  }
  if (strlen(name) > FLANK_MAX_NAME_BYTES || magazine->type_count == FLANK_MAX_MODELS) {
    complain("%s: a magazine takes %d models, with paths of up to %d bytes", name, FLANK_MAX_MODELS,
             FLANK_MAX_NAME_BYTES);
    return NULL;
  }
  ++magazine->type_count;
  strcpy(type->name, name);
  type->is_trained = true;
  return load_model(name, &type->model) && list_context(magazine, type) ? type : NULL;
}

/* Of a tool, with or without its T. 0 if there is none. */
static uint32_t read_number(char** text) {
  *text += **text == 'T' || **text == 't';
  const unsigned long number = **text >= '0' && **text <= '9' ? strtoul(*text, text, 10) : 0;
  return number <= INT32_MAX ? (uint32_t)number : 0;
}

static bool read_line(Magazine* magazine, const MagazineArguments* given, char* line, int number) {
  const char* path = given->magazine;
  char* end = strchrnul(line, '#');
  while (end > line && strchr(BLANKS, end[-1])) --end;
  *end = '\0';
  line += strspn(line, BLANKS);
  if (!*line) return true;

  Range range = {.first = read_number(&line)};
  range.last = range.first;
  if (*line == '-') ++line, range.last = read_number(&line);
  if (range.first == 0 || range.last < range.first || strspn(line, BLANKS) == 0) {
    return complain("%s, line %d: write tools from 1 and their model, as in `7 none` or `1-4 FILE`",
                    path, number);
  }
  if (magazine->range_count == MAX_RANGES) {
    return complain("%s, line %d: is past the %d entries allowed", path, number, MAX_RANGES);
  }
  Range *place = magazine->ranges, *past = place + magazine->range_count;
  while (place < past && place->last < range.first) ++place;
  if (place < past && place->first <= range.last) {
    return complain("%s, line %d: tool %d is listed twice", path, number,
                    (int)(place->first > range.first ? place->first : range.first));
  }
  range.type = type_named(magazine, line + strspn(line, BLANKS), given->model);
  if (!range.type) return complain("%s, line %d: its model cannot be used", path, number);
  memmove(place + 1, place, (size_t)(past - place) * sizeof *place);
  *place = range;
  ++magazine->range_count;
  return true;
}

static bool read_list(Magazine* magazine, const MagazineArguments* given) {
  size_t size;
  char* text = read_whole(given->magazine, &size);
  if (!text) return complain("%s: %s", given->magazine, strerror(errno));
  text[size] = '\0';
  bool is_sound = strlen(text) == size || complain("%s: is not UTF-8 text", given->magazine);
  char* rest = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
  for (int number = 1; is_sound && rest; ++number) {
    is_sound = read_line(magazine, given, strsep(&rest, "\n"), number);
  }
  free(text);
  return is_sound;
}

/* One monitor's models have exactly one rate, and a trained one may be rounded. */
static double rate_for_blank(const Magazine* magazine, double rate_hz) {
  flank_model_info info = {.size = sizeof info};
  return flank_model_describe(magazine->types[1].model, &info) == FLANK_OK ? info.sample_rate_hz
                                                                           : rate_hz;
}

bool magazine_open(Magazine* magazine, const MagazineArguments* arguments) {
  MagazineArguments given = *arguments;
  ToolType* first = magazine->types;
  magazine->type_count = 1;
  magazine->is_listed = given.magazine;
  first->is_trained = given.model;
  strcpy(magazine->none.name, FLANK_NO_MODEL);
  if (given.model && !(load_model(given.model, &first->model) && list_context(magazine, first))) {
    return false;
  }
  if (given.magazine && !read_list(magazine, &given)) return false;
  given.rate_hz = rate_for_blank(magazine, given.rate_hz);
  return given.model || make_blank(&given, &first->model);
}

void magazine_close(Magazine* magazine) {
  for (uint32_t i = 0; i < magazine->type_count; ++i) flank_model_free(magazine->types[i].model);
}

static int compare(const void* key, const void* element) {
  const uint32_t number = *(const uint32_t*)key;
  const Range* range = element;
  return (number > range->last) - (number < range->first);
}

const ToolType* magazine_type_of(const Magazine* magazine, uint32_t tool_number) {
  const Range* range =
      bsearch(&tool_number, magazine->ranges, magazine->range_count, sizeof *range, compare);
  const ToolType* type = range ? range->type : &magazine->none;
  /* A blank default judges no tool, so listing models later costs the other tools nothing. */
  const bool has_default =
      !magazine->is_listed || (type == &magazine->none && !magazine->types->is_trained);
  return has_default ? magazine->types : type;
}
