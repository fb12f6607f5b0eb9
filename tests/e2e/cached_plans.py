"""Edits an entry of the plan cache, and makes its checksums right again."""

import struct

# Offsets in struct image.
IMAGE = {"origin": 0, "fingerprint": 8, "size": 16, "span": 20, "unwind_index": 24,
         "slot_unwind_index": 28, "rows": 32, "catalog": 40, "arena": 48, "fixups": 56,
         "patches": 64, "ranges": 72, "checks": 80, "segments": 88, "exports": 96}
ITEM_BYTES = {"catalog": 1, "arena": 1, "fixups": 4, "patches": 16, "ranges": 16, "checks": 8,
              "segments": 12, "exports": 8}
ENTRY_HEADER_BYTES = 24
MESSAGE_BYTES = 16
MESSAGE_MODULE = 3
MESSAGE_END = 5
WORD = (1 << 64) - 1


def image_hash(data):
    whole = len(data) // 8
    state = len(data)
    for word in (*struct.unpack_from(f"{whole}Q", data), *data[8 * whole:]):
        state = (((state << 23 | state >> 41) ^ word) * 0x9E3779B97F4A7C15) & WORD
    return state >> 32


class Entry:
    """Places are offsets into `data`. `image` is that of the program's image."""

    def __init__(self, data):
        self.data = bytearray(data)
        self.reply = ENTRY_HEADER_BYTES + self.get(0) + self.get(4)
        self.messages = []
        at = self.reply
        while self.get(at) != MESSAGE_END:
            self.messages.append(at)
            at += MESSAGE_BYTES + -(-self.get(at + 8) // MESSAGE_BYTES) * MESSAGE_BYTES
        self.images = [at + MESSAGE_BYTES for at in self.messages if self.get(at) == MESSAGE_MODULE]
        self.image = self.images[0]

    def get(self, at):
        return struct.unpack_from("I", self.data, at)[0]

    def set(self, at, value):
        struct.pack_into("I", self.data, at, value)

    def count(self, part, image=None):
        return self.get((image or self.image) + IMAGE[part] + 4)

    def item(self, part, index, image=None):
        image = image or self.image
        assert index < self.count(part, image)
        return image + self.get(image + IMAGE[part]) + index * ITEM_BYTES[part]

    def first_export(self):
        image = next(image for image in self.images if self.count("exports", image))
        return self.item("exports", 0, image)

    def fingerprint(self, image):
        field = {name: self.get(image + offset) for name, offset in IMAGE.items()}
        code = image + field["arena" if self.count("arena", image) else "size"]
        counted = ("rows", "arena", "fixups", "patches", "ranges", "exports")
        shape = struct.pack("10I", image_hash(self.data[image + field["ranges"]:code]),
                            field["unwind_index"], field["slot_unwind_index"], field["rows"],
                            *(self.count(part, image) for part in counted))
        return image_hash(shape) << 32 | image_hash(self.data[code:image + field["size"]])

    def sealed(self, with_fingerprints=True):
        for image in self.images if with_fingerprints else []:
            struct.pack_into("Q", self.data, image + IMAGE["fingerprint"], self.fingerprint(image))
        checksum = 0
        for at in self.messages:
            payload = at + MESSAGE_BYTES
            size = self.get(payload + IMAGE["ranges"] if payload in self.images else at + 8)
            checksum = image_hash(struct.pack("2I", checksum, image_hash(self.data[at:payload + size])))
        self.set(20, checksum)
        return bytes(self.data)
