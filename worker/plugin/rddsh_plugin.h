/* The ABI of rddsh plugins, for languages other than Rust. It mirrors src/abi/mod.rs.
 *
 * A value is a run of 64-bit words:
 *
 *   Boolean, Int, Char   0 or 1; the integer; the Unicode scalar value
 *   Double               its bits
 *   String               the address and the length of UTF-8
 *   Option               0 or 1, and then the item, which is all zeros if it is absent
 *   tuple                its fields, in order
 *   Array                the address and the number of its items, and a word for the host: ignore it in an
 *                        argument, and make it 1 in a result, which lets the program write to the array
 *
 * Arguments are read-only and last for the call. The address of an empty string or array may be anything. A string
 * in a result is part of an argument, is static, or comes from store_text. An array comes from allocate.
 */
#ifndef RDDSH_PLUGIN_H
#define RDDSH_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RDDSH_ABI_VERSION 1

enum { RDDSH_BOOLEAN, RDDSH_INT, RDDSH_DOUBLE, RDDSH_CHAR, RDDSH_STRING, RDDSH_OPTION, RDDSH_TUPLE, RDDSH_ARRAY };

typedef struct {
  const char *start;
  size_t length;
} rddsh_text;

typedef struct rddsh_type {
  uint32_t kind;
  const struct rddsh_type *parts; /* The fields of a tuple, or the one item of an option or an array. */
  size_t part_count;
} rddsh_type;

/* After a null from store_text or allocate, the call must return false. */
typedef struct rddsh_host {
  void *state;
  const char *(*store_text)(const struct rddsh_host *host, const char *start, size_t length);
  uint64_t *(*allocate)(const struct rddsh_host *host, const rddsh_type *item, size_t count);
  void (*fail)(const struct rddsh_host *host, bool is_panic, const char *message, size_t length);
} rddsh_host;

typedef struct {
  rddsh_text name;
  rddsh_type type;
} rddsh_param;

typedef struct {
  rddsh_text name;
  rddsh_text doc;
  const rddsh_param *params;
  size_t param_count;
  rddsh_type result;
  /* Reads its arguments from words and writes its result over them, or calls fail and returns false.
   * Many threads call it at once. */
  bool (*entry)(uint64_t *words, const rddsh_host *host);
} rddsh_function;

typedef struct {
  uint32_t abi_version;
  rddsh_text name;
  rddsh_text version;
  const rddsh_function *functions;
  size_t function_count;
} rddsh_manifest;

/* What a plugin exports. The manifest, and all that it points to, is static. */
const rddsh_manifest *rddsh_plugin(void);

#endif
