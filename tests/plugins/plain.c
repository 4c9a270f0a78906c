/* A plugin in C, which holds the header to the ABI. Tests break or change it with -D. */
#include <rddsh_plugin.h>

#ifndef ABI
#define ABI RDDSH_ABI_VERSION
#endif
#ifndef NAME
#define NAME "plain"
#endif
#ifndef PARAM
#define PARAM "text"
#endif
#ifndef KIND
#define KIND RDDSH_STRING
#endif
#ifndef COPIES
#define COPIES 2
#endif
#define TEXT(literal) {literal, sizeof literal - 1}

static const rddsh_type string = {RDDSH_STRING, NULL, 0};

static bool repeat(uint64_t *words, const rddsh_host *host) {
  uint64_t length = words[1];
  if (length == 0) {
    host->fail(host, false, "empty", 5);
    return false;
  }
  const char *copy = host->store_text(host, (const char *)words[0], length);
  uint64_t *items = copy ? host->allocate(host, &string, COPIES) : NULL;
  if (!items) return false;
  for (int i = 0; i < COPIES; i++) {
    items[2 * i] = (uint64_t)copy;
    items[2 * i + 1] = length;
  }
  words[0] = (uint64_t)items;
  words[1] = COPIES;
  words[2] = 1;
  return true;
}

static const rddsh_param params[] = {{TEXT(PARAM), {KIND, NULL, 0}}};
static const rddsh_function functions[] = {{TEXT("repeat"), {NULL, 0}, params, 1, {RDDSH_ARRAY, &string, 1}, repeat}};
static const rddsh_manifest manifest = {ABI, TEXT(NAME), TEXT("1.0"), functions, 1};

const rddsh_manifest *rddsh_plugin(void) { return &manifest; }
