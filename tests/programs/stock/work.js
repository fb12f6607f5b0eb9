// Hot enough to be compiled by V8, with garbage, exceptions and the event loop.
const counts = new Map();
let refused = 0;
for (let i = 0; i < 300000; i++) {
    const key = `key-${(i * 7919) % 1009}`;
    counts.set(key, (counts.get(key) ?? 0) + i);
    if (i % 10000 === 0) {
        try {
            JSON.parse(key);
        } catch {
            refused++;
        }
    }
}
require("zlib").deflate(JSON.stringify([...counts]), (_, packed) => {
    console.log(counts.size, refused, packed.length);
});
