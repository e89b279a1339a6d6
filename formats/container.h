/* The container of a weft trace: Go's wire format in zstd frames, and the rest in skippable frames.
 *
 *   file        = HEADER, a zstd frame of Go's 16-byte header, generation...
 *   generation  = (zstd frame | EVENTS)..., INFO, a last zstd frame that ends with Go's
 *                 end-of-generation byte
 *
 * No zstd frame spans two generations or splits a batch, and each states its content size and has
 * a checksum, so frames can be decompressed side by side. A skippable frame is
 *
 *   CONTAINER_MAGIC (4 bytes, little-endian) | length of the rest (4) | "weft" | kind (1) | payload
 *
 * and a reader passes over any kind, and any trailing payload, that it does not know. Numbers in a
 * payload are unsigned LEB128. */
#pragma once

#define CONTAINER_MAGIC 0x184D2A57u
#define CONTAINER_TAG "weft"
#define CONTAINER_GO_HEADER "go 1.26 trace\0\0\0"

enum { CONTAINER_VERSION = 1 };

enum container_frame {
    /* The format version, then pairs of strings (length, bytes): "program", "pid", "weft". */
    CONTAINER_HEADER = 1,
    /* One zstd frame that holds batches laid out as Go's are, of WEFT_EVENTS only. */
    CONTAINER_EVENTS = 2,
    /* The generation's number, the events lost in or just before it, and its flags. */
    CONTAINER_INFO = 3,
};

enum container_flags {
    /* Its events were made up to carry the state of Gs, Ps and the GC across a loss. */
    CONTAINER_BRIDGE = 1,
    /* It was finished from the ring's file after the program had died. */
    CONTAINER_RECOVERED = 2,
};
