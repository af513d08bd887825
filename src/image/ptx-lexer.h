/* Splits PTX into words (names, directives, numbers, opcodes with their suffixes) and single punctuation marks. */
#pragma once

#include "base/compiler.h"

struct gc_ptx_lexer {
	const char *token; /* the current one; it is empty at the end */
	size_t length;
	const char *end;
};

/* Positioned on the first token. */
struct gc_ptx_lexer gc_ptx_lex(const char *text, size_t size);
void gc_ptx_advance(struct gc_ptx_lexer *lexer);

/* Inline, so that a literal becomes a comparison or two. */
GC_INLINE bool gc_ptx_is(const struct gc_ptx_lexer *lexer, const char *text)
{
	return lexer->length == __builtin_strlen(text) &&
	       __builtin_memcmp(lexer->token, text, __builtin_strlen(text)) == 0;
}

bool gc_ptx_starts(const struct gc_ptx_lexer *lexer, const char *prefix);
bool gc_ptx_contains(const struct gc_ptx_lexer *lexer, const char *part);
/* The lists end with NULL. */
bool gc_ptx_starts_any(const struct gc_ptx_lexer *lexer, const char *const *prefixes);
bool gc_ptx_contains_any(const struct gc_ptx_lexer *lexer, const char *const *parts);
uint64_t gc_ptx_hash(const struct gc_ptx_lexer *lexer);

/* Advances if the token is `text`. */
GC_INLINE bool gc_ptx_accept(struct gc_ptx_lexer *lexer, const char *text)
{
	bool matches = gc_ptx_is(lexer, text);

	if (matches)
		gc_ptx_advance(lexer);
	return matches;
}

/* Moves past the next token that is `word`, quickly. False at the end. */
bool gc_ptx_seek(struct gc_ptx_lexer *lexer, const char *word);
/* The number that starts `skip` characters into the token, or 0. */
uint32_t gc_ptx_number(const struct gc_ptx_lexer *lexer, size_t skip);

/* Each part is a lexer at that word, with a length of 0 if it is absent. */
struct gc_ptx_instruction {
	bool is_label; /* and `opcode` is its name */
	struct gc_ptx_lexer guard;
	bool guard_negated;
	struct gc_ptx_lexer opcode;
	struct gc_ptx_lexer operands[8]; /* the first words outside brackets */
	size_t operand_count;
	size_t targets;		     /* how many of them, at the front, it assigns to */
	struct gc_ptx_lexer address; /* the word in brackets; of a copy's two, the one in global memory */
	int32_t address_offset;
};

/* Within a body, passing over declarations and braces. */
bool gc_ptx_next_instruction(struct gc_ptx_lexer *lexer, struct gc_ptx_instruction *instruction);
